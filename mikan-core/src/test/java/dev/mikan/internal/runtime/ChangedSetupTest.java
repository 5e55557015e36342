package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.Job;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The settings or the host's files change under a running sandbox. */
@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class ChangedSetupTest extends ApiFixture {
    private static final String INTERFACES = "sed -n 's/:.*//p' /proc/net/dev | grep -c eth || :";

    @Test
    void aSettingsFileThatIsAwayForAMomentChangesNothing() throws IOException {
        settings("'network': 'none'");
        Sandbox sandbox = open(IMAGE).conversation(id);
        output(sandbox, "touch /tmp/same");
        Files.move(state.resolve("settings.json"), top.resolve("away"));

        assertThat(output(sandbox, "test -e /tmp/same && " + INTERFACES)).isEqualTo("0");
        assertThat(output(sandbox, INTERFACES)).isEqualTo("0");
        assertThat(warnings()).singleElement().asString().contains("settings.json", "last good settings");
        settings("");
        assertThat(output(sandbox, INTERFACES)).isEqualTo("1");
    }

    @ParameterizedTest
    @ValueSource(strings = {HOST, "container:"})
    void aModeThatCannotTakeTheNetworkAwayRefusesCommandsOnceThatIsAskedFor(String mode) throws IOException {

        Sandbox sandbox = open(mode.equals(HOST) ? mode : startContainer()).conversation("a");
        Job job = sandbox.jobs().start(Command.of("sleep 300"));
        settings("'network': 'none'");

        assertRefused(Kind.UNSUPPORTED, () -> sandbox.run("true"), "sandbox.network: none needs image:");
        assertRefused(Kind.UNSUPPORTED, () -> sandbox.jobs().start(Command.of("true")), "sandbox.network");
        assertThat(sandbox.jobs().kill(job.id()).state()).isEqualTo(Job.State.KILLED);
        settings("");
        output(sandbox, "true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"state workspace", "workspace", "state"})
    void afterAMoveNoCommandRunsOnTheOldMounts(String moved) {
        try (Sandboxes before = builder(IMAGE).open()) {
            before.conversation(id).jobs().start("old", Command.of("sleep 300"));
        }
        shell("cd " + top + "; mkdir new; cp -a " + moved + " new");
        state = moved.contains("state") ? top.resolve("new/state") : state;
        workspace = moved.contains("workspace") ? top.resolve("new/workspace") : workspace;

        Sandbox sandbox = open(IMAGE).conversation(id);
        assertRefused(Kind.CONFLICT, () -> sandbox.run("echo two > b"), "its mounts changed", "Kill its jobs");
        assertRefused(Kind.CONFLICT, () -> sandbox.files().write("b", new byte[1]), "its mounts changed");
        assertThat(sandbox.jobs().kill("old").state()).isEqualTo(Job.State.KILLED);
        output(sandbox, "echo two > b; echo home > ~/b");
        assertThat(workspace.resolve(id + "/b")).hasContent("two");
        assertThat(state.resolve("homes/" + id + "/b")).hasContent("home");
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void aJobKeepsNoAccessOpenForCommandsOnceItIsTakenAway(String mode) throws Throwable {
        Sandbox sandbox = open(mode).conversation(id);
        sandbox.setMount(WorkspaceMount.FULL);
        List<Executable> changes = List.of(
                () -> sandbox.setMount(WorkspaceMount.PRIVATE),
                () -> settings("'network': 'none'"),
                () -> shell("cd " + workspace + "; mv " + id + " old; mkdir " + id));
        for (Executable change : changes) {
            Job job = sandbox.jobs().start(Command.of("sleep 300"));
            change.execute();
            assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "Kill its jobs");
            sandbox.jobs().kill(job.id());
            assertThat(sandbox.run("true").notices())
                    .singleElement()
                    .asString()
                    .containsPattern("was (replaced|restarted)");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void moreAccessWaitsForAJobWhileCommandsGoOn(String mode) {
        Sandbox sandbox = open(mode).conversation(id);
        Job job = sandbox.jobs().start(Command.of("sleep 300"));
        sandbox.setMount(WorkspaceMount.FULL);
        assertThat(sandbox.run("true").notices()).singleElement().asString().contains("will be replaced");
        assertThat(sandbox.jobs().get(job.id()).state()).isEqualTo(Job.State.RUNNING);
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void underTheFullMountOnlyAReplacedWorkspaceIsStale(String mode) {
        Sandbox sandbox = open(mode).conversation(id);
        sandbox.setMount(WorkspaceMount.FULL);
        sandbox.jobs().start(Command.of("sleep 300"));
        output(sandbox, "mv ../skills ../old; mkdir ../skills");
        assertThat(output(sandbox, "echo on")).isEqualTo("on");

        shell("cd " + top + "; mv workspace away; cp -a away workspace");
        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "was replaced on the host");
    }

    @Test
    void theNoticeOfAReplacementOutlivesTheCommandThatWasCancelledDuringIt() throws IOException {
        var running = new CompletableFuture<Execution>();
        Sandbox sandbox = open(builder(LOCAL).onEvent(event -> {
                    if (event instanceof Event.Lifecycle change && change.transition() == Event.Transition.REPLACED) {
                        running.join().cancel();
                    }
                }))
                .conversation("a");
        sandbox.warm();
        settings("'network': 'none'");
        running.complete(sandbox.start(Command.of("true"), (stream, bytes) -> {}));
        assertThat(running.join().await().notices()).isEmpty();
        eventually(() -> sandbox.run("true").notices().toString().contains("was replaced"));
    }

    @Test
    void aCommandWaitsForTheOneThatHoldsUpANeededReplacement() {
        Sandbox sandbox = open(LOCAL).conversation("a");
        sandbox.setMount(WorkspaceMount.FULL);
        var began = new CompletableFuture<Boolean>();
        Execution first = sandbox.start(Command.of("echo up; sleep 300"), (stream, bytes) -> began.complete(true));
        began.join();
        sandbox.setMount(WorkspaceMount.PRIVATE);
        shell("mkdir " + workspace.resolve("other"));

        Execution second = sandbox.start(Command.of("test ! -e ../other"), (stream, bytes) -> {});
        assertThat(second.await(Duration.ofMillis(500))).isEmpty();
        first.cancel();
        assertThat(second.await().outcome()).isEqualTo(new Outcome.Exited(0));
    }
}
