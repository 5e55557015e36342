package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A command breaks its own sandbox. */
@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class BrokenGuestTest extends ApiFixture {
    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void aWorkingDirectoryThatCannotBeEnteredIsMended(String mode) {
        Sandboxes sandboxes = open(mode);
        Sandbox sandbox = sandboxes.conversation(id);
        output(sandbox, "echo kept > file; chmod 644 .");
        Result result = sandbox.run(Command.of("cat file -").withStdin("in".getBytes(UTF_8)));
        assertThat(result.stdout()).isEqualTo("kept\nin");
        assertThat(result.notices()).singleElement().asString().contains("could not be entered");

        output(sandbox, "chmod 000 .");
        assertThat(sandbox.files().read("file")).asString(UTF_8).isEqualTo("kept\n");

        sandbox.jobs().start("last", Command.of("chmod 644 ."));
        eventually(() -> {
            idle();
            return !sandboxes.prune().isEmpty();
        });
        assertThat(output(sandbox, "cat file")).isEqualTo("kept");
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void jobsAreStillSeenAndKeptWhenTheHomeIsClosed(String mode) {
        Sandboxes sandboxes = open(mode);
        Sandbox sandbox = sandboxes.conversation(id);
        sandbox.jobs().start("server", Command.of("sleep 300"));
        for (String closed : List.of("~", "~/.mikan/jobs", "~/.mikan/jobs/server")) {
            output(sandbox, "chmod 000 " + closed);
            assertThat(sandbox.jobs().list()).extracting(Job::state).containsExactly(Job.State.RUNNING);
            output(sandbox, "chmod 000 " + closed);
            for (int sweeps = 0; sweeps < 2; sweeps++) {
                idle();
                assertThat(sandboxes.prune()).isEmpty();
            }
        }
    }

    @Test
    void aContainerWithoutItsShellSaysHowToGetOutAndStillStopsWhenIdle() {
        Sandboxes sandboxes = open(IMAGE);
        Sandbox sandbox = sandboxes.conversation(id);
        sandbox.jobs().start(Command.of("sleep 300"));
        output(sandbox, "echo kept > ~/file; rm /bin/sh");
        Sandbox later = open(IMAGE).conversation(id);
        assertRefused(Kind.UNAVAILABLE, () -> later.run("true"), "mikan rm");

        // One question without an answer is not enough to give up on a job.
        Sandboxes sweeping = open(IMAGE);
        idle();
        assertThat(sweeping.prune()).isEmpty();
        idle();
        assertThat(sweeping.prune()).containsExactly(sandbox.id());
        assertRefused(Kind.UNAVAILABLE, () -> later.run("true"), "mikan rm");
        later.remove();
        assertThat(output(later, "cat ~/file")).isEqualTo("kept");
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void aFrozenSandboxIsNotAskedAnythingWhenAnIdleOneCanMakeRoom(String mode) throws IOException {
        settings("'maxRunning': 2, 'network': 'none'");
        Sandboxes sandboxes = open(mode);
        // Only in a PID namespace of its own does -1 mean the sandbox alone.
        sandboxes
                .conversation(id + "a")
                .jobs()
                .start(Command.of("sleep 1; test -d /run/mikan || exit; touch frozen; kill -STOP -1; sleep 300"));
        eventually(() -> Files.exists(workspace.resolve(id + "a/frozen")));
        output(sandboxes.conversation(id + "b"), "true");

        output(sandboxes.conversation(id + "c"), "true");
        assertThat(warnings()).isEmpty();
        assertThat(sandboxes.list())
                .extracting(SandboxStatus::state)
                .containsExactly(SandboxStatus.State.RUNNING, SandboxStatus.State.STOPPED, SandboxStatus.State.RUNNING);
    }

    @Test
    void aSandboxWhoseJobHasEndedMakesRoomWithNoSweep() throws IOException {
        settings("'maxRunning': 1");
        Sandboxes sandboxes = open(LOCAL);
        Jobs jobs = sandboxes.conversation("a").jobs();
        jobs.kill(jobs.start(Command.of("sleep 300")).id());
        assertThat(output(sandboxes.conversation("b"), "echo in")).isEqualTo("in");
    }
}
