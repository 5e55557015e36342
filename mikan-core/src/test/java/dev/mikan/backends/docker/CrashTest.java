package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.eventually;
import static dev.mikan.backends.docker.Checks.output;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Kills mikan as each call that changes something goes out, and lets the next mikan start while the engine is at it. */
class CrashTest extends OnEngine {
    private static final Pattern CHANGE = Pattern.compile("(POST|DELETE) (?!.*/exec[ /]).*");

    @Alongside
    void mikanKilledAtAnyStepOfCreatingIsRecoveredFrom() {
        killAtEachStep(5, installation -> {});
    }

    @Alongside
    void mikanKilledAtAnyStepOfResumingIsRecoveredFrom() {
        killAtEachStep(4, installation -> {
            withFiles(installation).stop();
            installation.settings("'memory': '64m'");
        });
    }

    @Alongside
    void mikanKilledAtAnyStepOfReplacingLosesNoFile() {
        killAtEachStep(4, installation -> withFiles(installation).setMount(WorkspaceMount.FULL));
    }

    private static Sandbox withFiles(Installation installation) {
        Sandbox sandbox = installation.sandbox();
        sandbox.vault().putEnv("TOKEN", "vault");
        output(sandbox, "echo work > file; echo home > ~/file");
        return sandbox;
    }

    /** Goes on until a mikan gets to its end unharmed, so a step that is added later is covered too. */
    private void killAtEachStep(int knownSteps, Consumer<Installation> setUp) {
        int step = 1;
        while (killAt(step, setUp)) {
            step++;
        }
        assertThat(step - 1).isGreaterThanOrEqualTo(knownSteps);
    }

    private boolean killAt(int step, Consumer<Installation> setUp) {
        try (var own = new Installation(here.rig, here.root.resolve(String.valueOf(step)))) {
            setUp.accept(own);
            boolean hadFiles = Files.exists(own.workspace);
            try (var relay = new EngineRelay(own)) {
                var builder = new ProcessBuilder(OtherMikan.command(own, 1, "true")).redirectErrorStream(true);
                builder.environment().putAll(own.environment);
                var mikan = new CompletableFuture<Process>();
                var changes = new AtomicInteger();
                relay.during = call -> {
                    if (CHANGE.matcher(call).matches() && changes.incrementAndGet() == step) {
                        var unused = mikan.join().destroyForcibly().onExit().join();
                    }
                };
                mikan.complete(builder.start());
                int status = mikan.join().onExit().join().exitValue();
                assertThat(status).isEqualTo(changes.get() < step ? 0 : 137);
                if (status == 0) {
                    return false;
                }

                Sandboxes next = own.open();
                Sandbox sandbox = next.conversation(own.id);
                String killedAt = relay.calls.stream()
                        .filter(CHANGE.asMatchPredicate())
                        .toList()
                        .get(step - 1);
                assertThat(output(sandbox, "cat file ~/file 2>/dev/null; echo $TOKEN"))
                        .as(killedAt)
                        .isEqualTo(hadFiles ? "work\nhome\nvault" : "");
                assertThat(output(sandbox, "ip -4 -o addr | grep -vc ' lo '"))
                        .as(killedAt)
                        .isEqualTo("1");
                eventually(() -> next.prune().isEmpty() && own.containers().equals(List.of(own.name())));
                assertThat(own.networks()).as(killedAt).hasSize(1);
                return true;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
