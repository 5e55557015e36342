package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HomeSeedTest {
    private static final String LONG = "d".repeat(90) + "/" + "目".repeat(20);

    @TempDir
    Path root;

    private Path home;

    @BeforeEach
    void makeAnImagesHome() {
        assumeTrue(
                Program.run(List.of("tar", "--version"), Map.of()).stdout().contains("GNU"),
                "the archives are made with GNU tar");
        home = PrivateFiles.createDirectories(root.resolve("homes/key"));
        shell("mkdir -p image/" + LONG + " outside; cd image; echo text > " + LONG
                + "/file; echo tool > tool; chmod 4755 tool;"
                + " ln -s ./../a-tool link; mkfifo pipe; touch -d @1000 tool; ln tool second; ln -P link twin");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gnu", "pax", "ustar"})
    void filesModesTimesAndLinksArriveButNoSetuidBitOrPipe(String format) throws IOException {
        shell("tar --format=" + format + " -cf home.tar image");
        HomeSeed.extract(root.resolve("home.tar"), home);

        assertThat(home.resolve(LONG + "/file")).hasContent("text");
        assertThat(Files.getAttribute(home.resolve("tool"), "unix:mode")).isEqualTo(0100755);
        assertThat(Files.getLastModifiedTime(home.resolve("tool")).toMillis()).isEqualTo(1_000_000);
        assertThat(Files.isSameFile(home.resolve("tool"), home.resolve("second")))
                .isTrue();
        assertThat(Files.readSymbolicLink(home.resolve("link"))).hasToString("./../a-tool");
        assertThat(Files.readSymbolicLink(home.resolve("twin"))).hasToString("./../a-tool");
        assertThat(home.resolve("pipe")).doesNotExist();
    }

    @Test
    void aHomeThatHoldsAnythingIsLeftAlone() throws IOException {
        shell("tar -cf home.tar image");
        Path own = Files.createFile(home.resolve("own"));
        HomeSeed.extract(root.resolve("home.tar"), home);
        assertThat(PrivateFiles.entries(home)).containsExactly(own);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tar -Pcf home.tar --transform s,tool,../../outside/tool, image/tool",
                "ln -s $PWD/outside image/way; tar -cf home.tar --transform s,tool,way/tool, image/way image/tool",
                "tar -cf - image | head -c 1300 > home.tar"
            })
    void anArchiveThatLeadsOutOrIsCutShortWritesNothing(String making) {
        shell(making);
        assertThatThrownBy(() -> HomeSeed.extract(root.resolve("home.tar"), home))
                .isInstanceOf(MikanException.class);
        assertThat(root.resolve("outside")).isEmptyDirectory();
        assertThat(home).isEmptyDirectory();
    }

    private void shell(String script) {
        Program.run(List.of("sh", "-ec", "cd \"$0\"; " + script, root.toString()), Map.of())
                .orThrow();
    }
}
