package dev.mikan.internal.store.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.ChildJvm;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrivateFilesTest {
    private static final String CLOSED =
            "mkdir -p a b/c/d/e/f; touch a/b b/c/d/e/f/g; chmod 644 a;" + " chmod 000 b/c/d/e/f b/c/d/e b/c/d b/c b";
    private static final String LONG = "perl -e 'for (1..25) { mkdir q(x) x 200; chdir q(x) x 200 or die }'";
    private static final String DEEP =
            "perl -e 'for (1..10000) { mkdir q(d); chdir q(d) or die; chmod 0, q(..) if $_ > 1 }'";
    private static final String NOT_UTF_8 =
            "n=$(printf '\\377\\376'); mkdir -p $n/$n/$n/$n/$n; touch $n/$n/$n/$n/$n/$n";
    private static final String WIDE = "touch f0 f1; perl -e 'link q(f) . $_ % 2, q(x) x 240 . $_ or die for 1..60000'";

    @TempDir(factory = InMemory.class)
    Path directory;

    /** A busy disk can take minutes over these trees. */
    static final class InMemory implements TempDirFactory {
        @Override
        public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext test) throws IOException {
            Path memory = Path.of("/dev/shm");
            return memory.toFile().getUsableSpace() > 1 << 30
                    ? Files.createTempDirectory(memory, "mikan-test")
                    : Files.createTempDirectory("mikan-test");
        }
    }

    /** JUnit cannot delete what a failed test leaves. */
    @AfterEach
    void removeTrees() {
        Program.run(List.of("sh", "-c", "chmod -R u+rwx \"$0\"; rm -rf \"$0\"/*", directory.toString()), Map.of());
    }

    @ParameterizedTest
    @ValueSource(strings = {CLOSED + "; chmod 000 .", LONG, DEEP, NOT_UTF_8, WIDE})
    void anOrdinaryUserDeletesAnyTreeWithLittleMemoryAndFewDescriptors(String script) throws IOException {
        Path tree = Files.createDirectory(directory.resolve("tree"));
        var command = new ArrayList<>(List.of("sh", "-c", "ulimit -n 200 && exec \"$@\"", "sh"));
        command.addAll(ChildJvm.asOrdinaryUser(directory, "16m", MakeAndDelete.class, tree, script));
        Program.run(command, Map.of()).orThrow();
        assertThat(tree).doesNotExist();
    }

    @Test
    void aTreeIsDeletedWhileOtherSandboxesMountThings() throws Exception {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        Path tree = Files.createDirectory(directory.resolve("tree"));
        Program.run(
                        List.of("sh", "-ec", "cd \"$0\"; " + DEEP.replace("chmod 0,", "chmod 0700,"), tree.toString()),
                        Map.of())
                .orThrow();
        String mounts = "while bwrap --ro-bind / / " + "--tmpfs /mnt ".repeat(50) + "true; do :; done";
        Process others = new ProcessBuilder("sh", "-c", mounts).start();
        try {
            PrivateFiles.delete(tree);
            assertThat(others.isAlive()).isTrue();
        } finally {
            others.destroyForcibly().waitFor();
        }
        assertThat(tree).doesNotExist();
    }

    @Test
    void aPurgeDeletesWhateverTheGuestMade() throws IOException {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        String trees = String.join("; ", CLOSED, LONG, NOT_UTF_8);
        String script = "set -e; " + trees + "; cd; " + trees;
        Program.run(ChildJvm.asOrdinaryUser(directory, "128m", MakeAndPurge.class, directory, script), Map.of())
                .orThrow();
        assertThat(directory.resolve("workspace/skills")).exists();
        assertThat(directory.resolve("workspace/a")).doesNotExist();
        assertThat(directory.resolve("state/homes/a")).doesNotExist();
    }

    @Test
    void aDirectoryThatTurnsIntoALinkWhileItIsDeletedIsNotFollowed() throws Exception {
        Path tree = directory.resolve("tree");
        Path outside = Files.createDirectory(directory.resolve("outside"));
        for (int n = 0; n < 20; n++) {
            Files.createFile(outside.resolve("f" + n));
        }
        Files.setPosixFilePermissions(outside, PosixFilePermissions.fromString("rwxr-xr-x"));
        String swap = """
                my ($tree, $outside) = @ARGV;
                $| = 1;
                print "ready\\n";
                while (1) {
                    mkdir $tree; mkdir "$tree/real", 0500; symlink $outside, "$tree/link";
                    for (1..5) { for my $n ("real", "link") { rename "$tree/$n", "$tree/x"; rename "$tree/x", "$tree/$n" } }
                }""";
        Process guest = new ProcessBuilder("perl", "-e", swap, tree.toString(), outside.toString()).start();
        try {
            assertThat(guest.inputReader().readLine()).isEqualTo("ready");
            for (int round = 0; round < 1000; ) {
                try {
                    round += Files.exists(tree) ? 1 : 0;
                    PrivateFiles.delete(tree);
                } catch (MikanException e) {
                    assertThat(e).hasMessageStartingWith("Could not ");
                }
            }
        } finally {
            guest.destroyForcibly().waitFor();
        }
        PrivateFiles.delete(tree);
        assertThat(tree).doesNotExist();
        assertThat(PrivateFiles.entries(outside)).hasSize(20);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(outside)))
                .isEqualTo("rwxr-xr-x");
    }

    @Test
    void aWriteClearsWhatAKilledWriterLeftAndNothingThatIsInUse() throws IOException {
        var yesterday = FileTime.from(Instant.now().minus(Duration.ofDays(1)));
        Path left = Files.setLastModifiedTime(
                Files.createFile(directory.resolve(".mikan-tmp-0123456789abcdef")), yesterday);
        Path inUse = Files.createFile(directory.resolve(".mikan-tmp-fedcba9876543210"));
        Path staged = Files.setLastModifiedTime(Files.createFile(directory.resolve(".mikan-tmp-0")), yesterday);
        PrivateFiles.write(directory.resolve("file"), new byte[1]);
        assertThat(left).doesNotExist();
        assertThat(inUse).exists();
        assertThat(staged).exists();
    }

    static final class MakeAndDelete {
        private MakeAndDelete() {}

        public static void main(String[] arguments) {
            Program.run(List.of("sh", "-ec", "cd \"$0\"; " + arguments[1], arguments[0]), Map.of())
                    .orThrow();
            PrivateFiles.delete(Path.of(arguments[0]));
        }
    }

    static final class MakeAndPurge {
        private MakeAndPurge() {}

        public static void main(String[] arguments) {
            try (Sandboxes sandboxes = Sandboxes.builder()
                    .mode("local")
                    .workspace(Path.of(arguments[0], "workspace"))
                    .stateDirectory(Path.of(arguments[0], "state"))
                    .open()) {
                Sandbox sandbox = sandboxes.conversation("a");
                assertThat(sandbox.run(arguments[1]).exitCode()).hasValue(0);
                sandbox.purge();
            }
        }
    }
}
