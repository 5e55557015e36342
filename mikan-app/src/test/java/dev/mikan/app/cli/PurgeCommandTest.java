package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PurgeCommandTest extends WithMikan {
    @BeforeEach
    void useLocal() {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        mikan.feed("x", "vault", "set", "A").orThrow();
    }

    @Test
    void aCopyOfTheStateDirectorySparesTheOriginalAndEachDeletedPathIsPrinted() throws IOException {
        mikan.run("exec", "--sandbox=local", "demo", "--", "touch file").orThrow();
        Path top = directory.toRealPath();
        String copy = "cp -a \"$0\" state-copy; cp -a demo demo-copy; rm state-copy/instance";
        Program.run(
                        List.of(
                                "sh",
                                "-ec",
                                "cd \"$1\"; " + copy,
                                mikan.stateDirectory().toString(),
                                top.toString()),
                        Map.of())
                .orThrow();

        Program refused = mikan.run("rm", "--purge", "--state-dir=state-copy");
        assertThat(refused.exitCode()).isNotZero();
        assertThat(refused.stderr()).contains("No workspace");
        assertThat(mikan.run("rm", "--purge", "--state-dir=state-copy", "demo-copy")
                        .stderr()
                        .lines())
                .contains(
                        "mikan: Deleted " + top.resolve("state-copy/vaults/default"),
                        "mikan: Deleted " + top.resolve("demo-copy/default"),
                        "mikan: Deleted " + top.resolve("state-copy/homes/default"));
        assertThat(top.resolve("demo/default/file")).exists();
        assertThat(mikan.run("vault", "list").orThrow()).isEqualTo("A");
    }

    @Test
    void inHostAMistakenWordIsRefusedAndAPurgeSaysWhatStays() {
        assertThat(mikan.run("rm", "--purge", "alice").stderr()).contains("--conversation=ID");
        assertThat(mikan.run("vault", "list").orThrow()).isEqualTo("A");
        assertThat(mikan.run("rm", "--purge").stderr()).contains("What conversations share in host stays");
        assertThat(mikan.run("vault", "list").orThrow()).isEmpty();
    }
}
