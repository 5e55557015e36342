package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Activity;
import dev.mikan.Command;
import dev.mikan.DiskUse;
import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Disks, and the ends of jobs. */
@Execution(ExecutionMode.CONCURRENT)
class UpkeepTest extends ApiFixture {
    private List<String> ends() {
        return events.stream()
                .filter(Event.JobEnded.class::isInstance)
                .map(Event.JobEnded.class::cast)
                .map(end ->
                        (end.job() + " " + end.state() + " " + end.exitCode().orElse(-1) + " " + end.reason()).strip())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void pastTheDiskLimitOnlyCommandsRunUntilTheyHaveCleanedUp(String mode) throws IOException {
        settings("'disk': '16m'");
        Sandboxes sandboxes = open(mode);
        Sandbox sandbox = sandboxes.conversation(id);
        Sandbox other = sandboxes.conversation(id + "b");
        sandbox.jobs().start("filler", Command.of("sleep 300"));
        other.jobs().start("bystander", Command.of("sleep 300"));
        output(
                sandbox,
                "head -c 10000000 /dev/zero | tee file > ~/file; ln file again; truncate -s 1G hole; ln -s /usr usr");
        sandboxes.prune();

        DiskUse use = sandbox.diskUse().orElseThrow();
        assertThat(List.of(use.directoryBytes(), use.homeBytes()))
                .allMatch(bytes -> bytes >= 10_000_000 && bytes < 11_000_000);
        assertThat(sandbox.jobs().get("filler").state()).isEqualTo(Job.State.KILLED);
        assertThat(other.jobs().get("bystander").state()).isEqualTo(Job.State.RUNNING);
        assertThat(ends())
                .singleElement()
                .asString()
                .startsWith("filler KILLED")
                .contains("sandbox.disk");
        assertRefused(Kind.TOO_LARGE, () -> sandbox.files().write("more", new byte[1]), "sandbox.disk allows 16m");
        assertRefused(Kind.TOO_LARGE, sandbox.snapshots()::create, "Delete files or snapshots");
        assertRefused(Kind.TOO_LARGE, () -> sandbox.jobs().start(Command.of("true")), "sandbox.disk");
        assertThat(sandbox.run("true").notices()).anyMatch(notice -> notice.contains("sandbox.disk allows"));

        output(sandbox, "rm ~/file");
        sandbox.files().write("more", new byte[1]);
        assertThat(sandbox.run("true").notices()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {HOST, LOCAL, IMAGE})
    void eachJobsEndIsToldOnceThoughNobodyAsks(String mode) {
        Sandboxes sandboxes = open(mode);
        Sandbox sandbox = sandboxes.conversation(id);
        sandbox.jobs().start("fails", Command.of("exit 3"));
        sandbox.jobs().start("server", Command.of("sleep 300"));
        eventually(
                () -> sandboxes.activity().stream().map(Activity::id).toList().equals(List.of("server")));
        sandbox.jobs().kill("server");
        sandbox.jobs().list();
        assertThat(open(mode).activity()).isEmpty();
        assertThat(ends()).containsExactly("fails EXITED 3", "server KILLED -1 it was asked for");
    }

    @Test
    void aJobThatAStopEndsIsToldAsLost() {
        Sandbox sandbox = open(LOCAL).conversation(id);
        sandbox.jobs().start("server", Command.of("sleep 300"));
        sandbox.stop();
        eventually(() -> ends().equals(List.of("server LOST -1 its sandbox was stopped")));
    }
}
