package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.Sandbox;
import dev.mikan.Signal;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Background jobs, and their output. */
public abstract class JobContract extends ShellContract {
    @Case
    void aJobAndACommandTakeSignals() {
        Sandbox sandbox = sandbox();
        String script = "trap 'echo usr1' USR1; trap 'exit 7' INT; echo $$; while :; do sleep 0.1; done 2>/dev/null";
        Jobs jobs = sandbox.jobs();
        String id = jobs.start(Command.of(script)).id();
        long begun = jobs.await(id, 0, TIMEOUT).outputBytes();
        jobs.signal(id, Signal.USR1);
        assertThat(jobs.await(id, begun, TIMEOUT).state()).isEqualTo(Job.State.RUNNING);
        jobs.signal(id, Signal.INT);
        assertThat(jobs.await(id, Long.MAX_VALUE - 1, TIMEOUT).exitCode()).hasValue(7);

        if (can(Capability.STREAMING)) {
            var said = new CompletableFuture<String>();
            Execution command =
                    sandbox.start(Command.of(script), (stream, bytes) -> said.complete(new String(bytes, UTF_8)));
            assertThat(command.awaitPid(TIMEOUT))
                    .hasValue(Long.parseLong(said.join().strip()));
            assertThat(command.signal(Signal.INT)).isTrue();
            assertThat(command.await().exitCode()).hasValue(7);
            assertThat(command.signal(Signal.INT)).isFalse();
        }
    }

    @Case
    void aWaitEndsWithEachNewPieceOfOutputAndWithTheJob() {
        Sandbox sandbox = sandbox();
        Jobs jobs = sandbox.jobs();
        String gate = unique();
        String id = jobs.start(
                        Command.of("printf one; until [ -e " + gate + " ]; do sleep 0.05; done; echo two; exit 4"))
                .id();

        assertThat(jobs.await(id, 0, TIMEOUT).outputBytes()).isEqualTo(3);
        assertThat(jobs.await(id, 3, Duration.ofMillis(50)).state()).isEqualTo(Job.State.RUNNING);
        output(sandbox, "touch " + gate);
        assertThat(jobs.await(id, 3, TIMEOUT).outputBytes()).isEqualTo(7);
        assertThat(jobs.await(id, 7, TIMEOUT).exitCode()).hasValue(4);
        assertThat(text(jobs, id, 2, 5)).isEqualTo("etw");
    }

    @Case
    void aJobCanBeInterruptedAndEndsAtABrokenPipe() {
        Jobs jobs = sandbox().jobs();
        String id = jobs.start(Command.of(
                        "sh -c 'trap \"echo INT\" INT; trap \"echo QUIT\" QUIT; kill -INT $$; kill -QUIT $$';"
                                + " { yes; echo $? >&2; } | head -n 1"))
                .id();

        Job job = jobs.await(id, 1000, TIMEOUT);

        assertThat(text(jobs, id, 0, job.outputBytes()).lines()).containsExactlyInAnyOrder("INT", "QUIT", "y", "141");
    }

    @Case
    void aJobRunsInTheShellThatItNames() {
        Jobs jobs = sandbox().jobs();
        String id = jobs.start(Command.of("echo $0 $PYTHONUNBUFFERED; echo 2 >&2; echo 3")
                        .withShell("/bin/sh"))
                .id();

        assertThat(text(jobs, id, 0, jobs.await(id, 1000, TIMEOUT).outputBytes()))
                .isEqualTo("/bin/sh 1\n2\n3\n");
    }

    @Test
    @ResourceLock(Case.SANDBOX)
    void pastTheCapAJobKeepsItsStartAndItsLatestOutputAtTheirOffsets() {
        Sandbox sandbox = sandbox();
        Jobs jobs = sandbox.jobs();
        long size = 6 + 30_000_000 + 4;
        var capped = (ObjectNode) JsonMapper.shared().readTree(settings());
        capped.withObjectProperty("sandbox").put("jobOutput", "16m");
        PrivateFiles.write(state.resolve("settings.json"), capped.toString().getBytes(UTF_8));
        String id;
        try {
            id = jobs.start(Command.of("echo first; yes 123456789 2>&- | head -c 30000000; printf last; sleep 300"))
                    .id();
        } finally {
            PrivateFiles.write(state.resolve("settings.json"), settings().getBytes(UTF_8));
        }

        assertThat(jobs.await(id, size - 1, TIMEOUT).outputBytes()).isEqualTo(size);
        assertThat(jobs.kill(id).outputBytes()).isGreaterThanOrEqualTo(size);
        JobOutput kept = jobs.read(id, 0, 0, OutputStream.nullOutputStream());
        assertThat(kept.gapStart()).isBetween(7L << 20, 8L << 20);
        assertThat(Long.parseLong(
                        output(sandbox, "cat " + kept.files() + " | wc -c").strip()))
                .isBetween(13L << 20, 16L << 20);
        assertThat(text(jobs, id, 0, 9)).isEqualTo("first\n123");
        assertThat(text(jobs, id, size - 7, size)).isEqualTo("89\nlast");
        assertThat(text(jobs, id, kept.gapStart() - 1, kept.gapEnd() + 1))
                .isEqualTo(byteAt(kept.gapStart() - 1) + "\n[mikan: the output from offset " + kept.gapStart() + " to "
                        + kept.gapEnd() + " was dropped, past sandbox.jobOutput.]\n" + byteAt(kept.gapEnd()));
        output(sandbox, "rm " + kept.files());
    }

    private static char byteAt(long offset) {
        return "123456789\n".charAt((int) ((offset - 6) % 10));
    }

    private static String text(Jobs jobs, String id, long offset, long end) {
        var bytes = new ByteArrayOutputStream();
        assertThat(jobs.output(id, offset, end, bytes)).isEqualTo(end);
        return bytes.toString(UTF_8);
    }
}
