package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.StoppedAtSteps;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.ChildJvm;
import dev.mikan.testing.Program;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The workspace and the state directory share a small tmpfs, which fills up at the start of each step in turn. */
class FullDiskSnapshotTest {
    @Test
    void aRestoreIsWholeOrUndoneWhereverTheDiskFills(@TempDir Path directory) throws IOException {
        LocalRig.requireBubblewrap();
        assumeTrue(StateDirectory.userId() == 0, "mounting needs root");
        Path disk = Files.createDirectory(directory.resolve("disk"));
        var command = new ArrayList<>(List.of(
                "unshare",
                "-m",
                "sh",
                "-c",
                "mount -t tmpfs -o size=8m,mode=777 none $0 && exec \"$@\"",
                disk.toString()));
        command.addAll(ChildJvm.asOrdinaryUser(directory, "128m", FullDiskSnapshotTest.class, disk));

        assertThat(Program.run(command, Map.of()).orThrow().lines())
                .contains(
                        "Saving the directory: refused",
                        "Rebuilding the home: refused",
                        "Committing: refused",
                        "Swapping the home: restored")
                .endsWith("deleted on a full disk");
    }

    public static void main(String[] arguments) throws Exception {
        Path disk = Path.of(arguments[0]);
        Path filler = disk.resolve("filler");
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode("local")
                .workspace(disk.resolve("workspace"))
                .stateDirectory(disk.resolve("state"))
                .sweep(false)
                .open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            LocalFixture.output(sandbox, "echo old | tee file ~/file");
            sandbox.snapshots().create("old");
            var steps = new LinkedHashSet<String>();
            try (AutoCloseable listening = StoppedAtSteps.onStep(steps::add)) {
                sandbox.snapshots().restore("old");
            }
            for (String step : steps) {
                String present = LocalFixture.output(sandbox, "date +%N | tee file ~/file");
                boolean refused = false;
                try (AutoCloseable filling = StoppedAtSteps.onStep(now -> fillIf(now.equals(step), filler))) {
                    sandbox.snapshots().restore("old");
                } catch (MikanException e) {
                    assertThat(e.getMessage()).as(step).contains("free space");
                    refused = true;
                }
                Files.delete(filler);
                String after = LocalFixture.output(sandbox, "cat file ~/file");
                assertThat(after).as(step).isEqualTo(refused ? present + "\n" + present : "old\nold");
                assertThat(disk.resolve("state/snapshots/a/unfinished"))
                        .as(step)
                        .doesNotExist();
                System.out.println(step.substring("a: ".length()) + (refused ? ": refused" : ": restored"));
            }
            LocalFixture.output(sandbox, "head -c 1000000 /dev/urandom > large");
            sandbox.snapshots().create("large");
            fillIf(true, filler);
            sandbox.snapshots().delete("large");
            assertThat(Files.getFileStore(disk).getUsableSpace()).isGreaterThan(900_000);
            System.out.println("deleted on a full disk");
        }
    }

    private static void fillIf(boolean now, Path filler) {
        if (now) {
            try (var out = new FileOutputStream(filler.toFile(), true)) {
                while (true) {
                    out.write(new byte[4096]);
                }
            } catch (IOException full) {
                assertThat(full).hasMessageContaining("No space");
            }
        }
    }
}
