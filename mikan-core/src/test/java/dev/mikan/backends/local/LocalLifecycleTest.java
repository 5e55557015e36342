package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LocalLifecycleTest extends LocalFixture {
    @Test
    void commandsShareOneSandboxUntilItIdles() throws InterruptedException {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        // The sandbox must outlive the thread that first used it.
        Thread.ofPlatform()
                .start(() -> sandbox.run("touch /tmp/scratch ~/kept kept; sleep 300 & echo $! >/tmp/pid"))
                .join();
        output(sandbox, "kill -0 $(cat /tmp/pid)");
        assertThat(sandbox.usage().orElseThrow().memoryBytes()).isPositive();
        List<ProcessHandle> inside =
                LocalRig.processesOf(sandbox).getFirst().descendants().toList();
        assertThat(sandboxes.prune()).isEmpty();

        skew.set(Duration.ofHours(1));
        assertThat(sandboxes.prune()).containsExactly(sandbox.id());
        assertThat(inside).isNotEmpty().noneMatch(ProcessHandle::isAlive);
        assertThat(state.resolve("local")).isEmptyDirectory();
        assertThat(output(sandbox, "ls ~/kept kept; ls /tmp").lines()).containsExactly("/home/sandbox/kept", "kept");
    }

    @Test
    void orphansAreReaped() {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "for i in $(seq 200); do (true &); done");
        eventually(() -> output(sandbox, "cat /proc/[0-9]*/stat 2>/dev/null | grep -c ') Z '; :")
                .equals("0"));
    }

    @Test
    void aCommandThatKillsEverythingCostsOnlyItsOwnSandbox() {
        Sandboxes sandboxes = open();
        output(sandboxes.conversation("b"), "touch /tmp/still");
        assertThat(sandboxes
                        .conversation("a")
                        .run("[ $(uname -n) = sandbox ] && kill -9 -1; sleep 300")
                        .outcome())
                .isInstanceOf(Outcome.Lost.class);
        assertThat(output(sandboxes.conversation("a"), "echo back")).isEqualTo("back");
        output(sandboxes.conversation("b"), "test -e /tmp/still");
    }

    @Test
    void eachMikanHasItsOwnSandboxOnTheSameFilesAndSparesTheOthersJobs() throws IOException {
        Sandboxes first = open();
        Sandboxes second = open();
        Sandbox one = first.conversation("a");
        Sandbox two = second.conversation("a");
        output(one, "touch /tmp/one ~/both");
        assertThat(output(two, "ls /tmp; ls ~")).isEqualTo("both");

        Files.move(workspace.resolve("skills"), workspace.resolve("old-skills"));
        write(workspace.resolve("skills/new"), "");
        assertThat(output(two, "ls ../skills")).isEqualTo("new");
        assertThat(output(one, "ls ../skills")).isEqualTo("new");

        Job job = one.jobs().start(Command.of("sleep 300"));
        for (int hours = 1; hours <= 3; hours++) {
            skew.set(Duration.ofHours(hours));
            second.prune();
        }
        skew.set(Duration.ofHours(4));
        assertThat(first.prune()).isEmpty();
        assertThat(one.jobs().get(job.id()).state()).isEqualTo(Job.State.RUNNING);
    }

    @Test
    void theFullMountShowsTheWholeWorkspace() throws IOException {
        write(workspace.resolve("other/notes"), "theirs");
        settings("\"image\": {\"sharedReadOnly\": true}");
        Sandbox sandbox = open().conversation("a");
        assertThat(sandbox.run("cat ../other/notes").succeeded()).isFalse();
        sandbox.setMount(WorkspaceMount.FULL);
        assertThat(output(sandbox, "cat ../other/notes")).isEqualTo("theirs");
        assertThat(sandbox.run("echo >>../MEMORY.md || touch ../skills/x").succeeded())
                .isFalse();
    }

    @Test
    void aSandboxEndsWhenMikanIsKilledAndTheNextMikanClearsUp() throws Exception {
        Process mikan = new ProcessBuilder(LocalRig.anotherMikan(workspace, state))
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(mikan.inputReader().readLine()).isEqualTo("started");
            List<ProcessHandle> inside = mikan.descendants().toList();
            assertThat(inside).isNotEmpty();
            mikan.destroyForcibly().waitFor();
            eventually(() -> inside.stream()
                    .allMatch(process -> LocalRig.arguments(process).isEmpty()));
        } finally {
            mikan.destroyForcibly();
        }
        List<Path> abandoned = PrivateFiles.entries(state.resolve("local"));
        output(open().conversation("b"), "true");
        assertThat(abandoned).hasSize(1).noneMatch(Files::exists);
    }

    @Test
    void withoutBubblewrapItSaysWhatToInstallAndRunsNothing() {
        environment.put("PATH", directory.toString());
        assertThatThrownBy(this::open).hasMessageContaining("apt install bubblewrap");
        assertThat(state).doesNotExist();
    }

    @Test
    void whereUserNamespacesAreBlockedItSaysWhatToChange() {
        var command = new ArrayList<>(List.of(
                "bwrap",
                "--unshare-user",
                "--uid",
                "1000",
                "--gid",
                "1000",
                "--disable-userns",
                "--dev-bind",
                "/",
                "/"));
        command.addAll(LocalRig.anotherMikan(workspace, state));
        Program refused = Program.run(command, Map.of());
        assertThat(refused.stdout()).isEmpty();
        assertThat(refused.stderr()).contains("User namespaces are blocked", "user.max_user_namespaces", "AppArmor");
    }
}
