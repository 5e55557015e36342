package dev.mikan.internal.guest.shell;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Job;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Commands that stop mikan's own processes. {@code kill -STOP -1} would freeze the whole machine in a mode that has no
 * PID namespace of its own, so these tests are not in the contract suite, and {@link #open} checks the namespace.
 */
class StoppedProcessesTest {
    @TempDir
    Path directory;

    private Sandboxes sandboxes;
    private Sandbox sandbox;
    private Path workingDirectory;

    private void open(String mode) throws IOException {
        assumeTrue(Files.exists(Path.of("/proc/self/ns/pid")), "there are no PID namespaces");
        Sandboxes.Builder builder = Sandboxes.builder()
                .workspace(Files.createDirectory(directory.resolve("workspace")))
                .stateDirectory(directory.resolve("state"));
        if (mode.equals("local")) {
            assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
            builder.mode("local");
        } else {
            DockerRig rig = mode.equals("docker") ? DockerRig.docker() : DockerRig.podman();
            builder.mode("image:" + rig.busybox()).environment(rig.environment());
        }
        sandboxes = builder.open();
        String id = "s" + Hex.random(6);
        sandbox = sandboxes.conversation(id);
        workingDirectory = directory.resolve("workspace").resolve(id);
        assertThat(sandbox.run("readlink /proc/self/ns/pid").stdout().strip())
                .startsWith("pid:")
                .isNotEqualTo(
                        Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString());
        // Lasts only as long as this run of the sandbox.
        sandbox.jobs().start("bystander", Command.of("sleep 300"));
    }

    @AfterEach
    void close() {
        if (sandboxes != null) {
            try (Sandboxes closing = sandboxes) {
                sandbox.purge();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aCommandThatStopsEveryProcessTimesOutAndItsTreeEnds(String mode) throws IOException {
        open(mode);
        assertTimesOut("kill -STOP -1; sleep 100");
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aCommandThatStopsItsParentTimesOutAndItsShellIsNotLeftStopped(String mode) throws IOException {
        open(mode);
        assertTimesOut("kill -STOP $PPID; sleep 100");
    }

    @Test
    void inLocalACommandThatNeverLetsAnotherProcessRunTimesOut() throws IOException {
        open("local");
        assertTimesOut("trap '' TERM; sleep 100 & while :; do kill -STOP -1; done");
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aCommandThatStopsEveryProcessCanBeCancelled(String mode) throws IOException {
        open(mode);
        Execution execution = sandbox.start(Command.of("kill -STOP -1; : > stopped; sleep 100"), (stream, bytes) -> {});
        awaitFile("stopped");
        execution.cancel();
        assertThat(execution.await().outcome()).isEqualTo(new Outcome.Cancelled());
        assertOnlyTheCommandEnded();
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aCommandThatStopsEveryProcessAndExitsGivesItsOwnResult(String mode) throws IOException {
        open(mode);
        Result result =
                sandbox.run(Command.of("kill -STOP -1; echo out; exit 3").withTimeout(Duration.ofSeconds(20)));
        assertThat(result.exitCode()).hasValue(3);
        assertThat(result.stdout()).isEqualTo("out\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void afterAJobStopsEveryProcessTheNextCommandRunsInTheSameSandbox(String mode) throws IOException {
        open(mode);
        // A second shell that was still opening would escape the signal. Each open one has a supervisor.
        String bothShellsAreOpen =
                "[ $(cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -cx 'supervis[e]') -ge 2 ]";
        sandbox.jobs()
                .start(Command.of("until [ -e go ] && " + bothShellsAreOpen
                        + "; do sleep 0.1; done; kill -STOP -1; : > stopped"));
        Files.createFile(workingDirectory.resolve("go"));
        awaitFile("stopped");
        assertOnlyTheCommandEnded();
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aShellThatIsStoppedWhileItOpensHoldsNothingUp(String mode) throws IOException {
        open(mode);
        for (String delay : List.of("0.01", "0.02", "0.04", "0.06", "0.09", "0.13")) {
            // The child holds this shell, so the next command takes the last one, and a spare opens as it runs.
            Result result = sandbox.run(
                    Command.of("sleep 300 & sleep " + delay + "; kill -STOP -1").withTimeout(Duration.ofSeconds(20)));
            assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        }
        assertOnlyTheCommandEnded();
    }

    @ParameterizedTest
    @ValueSource(strings = {"docker", "podman"})
    void aShellThatIsStoppedAsItEntersTheContainerHoldsNothingUp(String mode) throws IOException {
        open(mode);
        // Leaves no open shell, so a spare opens during the loop, and is stopped before it has joined the cgroup.
        sandbox.run("sleep 300 &");
        String now = "IFS=. read -r now _ </proc/uptime";
        Result result = sandbox.run(
                Command.of(now + "; end=$((now + 2)); while " + now + "; [ $now -lt $end ]; do kill -STOP -1; done")
                        .withTimeout(Duration.ofSeconds(20)));
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        assertOnlyTheCommandEnded();
    }

    @Test
    void inLocalANewShellOpensAlthoughTheLauncherWasStopped() throws IOException {
        open("local");
        sandbox.run("kill -STOP 2");
        // Each of these holds its shell, so the open ones run out.
        for (int i = 0; i < 5; i++) {
            assertThat(sandbox.run("sleep 300 &").succeeded()).isTrue();
        }
        assertOnlyTheCommandEnded();
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "docker", "podman"})
    void aProcessThatWasStoppedOnPurposeStaysStoppedWhileAnotherCommandIsSlowToEnd(String mode) throws IOException {
        open(mode);
        String pid = sandbox.run("setsid sh -c 'kill -STOP $$' >/dev/null 2>&1 & echo $!")
                .stdout()
                .strip();
        Result slow = sandbox.run(Command.of("trap '' TERM; sleep 100").withTimeout(Duration.ofSeconds(2)));
        assertThat(slow.outcome()).isEqualTo(new Outcome.TimedOut());
        assertThat(sandbox.run("cat /proc/" + pid + "/stat").stdout()).contains(") T ");
    }

    private void assertTimesOut(String script) {
        Result result = sandbox.run(Command.of(script).withTimeout(Duration.ofSeconds(2)));
        assertThat(result.outcome()).isEqualTo(new Outcome.TimedOut());
        assertOnlyTheCommandEnded();
    }

    private void assertOnlyTheCommandEnded() {
        assertThat(sandbox.run("cat /proc/[0-9]*/cmdline | tr '\\0' ' '").stdout())
                .contains("sleep 300")
                .doesNotContain("sleep 100");
        assertThat(sandbox.run("cat /proc/[0-9]*/stat").stdout())
                .contains(") S ")
                .doesNotContain(") T ");
        assertThat(sandbox.jobs().get("bystander").state()).isEqualTo(Job.State.RUNNING);
    }

    private void awaitFile(String name) {
        Awaitility.await().until(() -> Files.exists(workingDirectory.resolve(name)));
    }
}
