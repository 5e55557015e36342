package dev.mikan.app.cli;

import dev.mikan.Command;
import dev.mikan.EnvName;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** What {@code mikan exec} was asked to do. */
record ExecRequest(
        CommonOptions selection,
        Path workspace,
        List<String> words,
        List<String> variables,
        @Nullable String cwd,
        @Nullable String shell,
        @Nullable Duration timeout,
        boolean passStdin) {

    /**
     * Validates the arguments, with no side effects. The returned supplier runs the command and gives its exit code.
     */
    IntSupplier prepare() {
        Command command = command();
        Sandboxes.Builder builder = selection.builder().workspace(workspace).sweep(false);
        return () -> {
            try (Sandboxes sandboxes = builder.open()) {
                return run(sandboxes.conversation(selection.id()), command);
            }
        };
    }

    private static int run(Sandbox sandbox, Command command) {
        var started = new CompletableFuture<Execution>();
        Shutdown.onSignal(() -> {
            var unused = started.thenAccept(Execution::cancel);
            return true;
        });
        Execution execution = sandbox.start(command, Streams::relay);
        started.complete(execution);
        return ExitCodes.report(execution.await());
    }

    /** The command that the arguments describe. With no words, its script is empty. */
    Command command() {
        Command command = words.size() > 1 ? Command.ofArguments(words) : Command.of(String.join("", words));
        for (String variable : variables) {
            String[] parts = variable.split("=", 2);
            command = command.withEnv(parts[0], parts.length == 2 ? parts[1] : inherited(new EnvName(parts[0])));
        }
        if (cwd != null) {
            command = command.withCwd(cwd);
        }
        if (shell != null) {
            command = command.withShell(shell);
        }
        if (timeout != null) {
            command = command.withTimeout(timeout);
        }
        return passStdin ? command.withStdin(System.in) : command;
    }

    private static String inherited(EnvName name) {
        String value = SandboxOptions.environment().get(name.value());
        if (value == null) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "--env needs NAME=VALUE, or the name of a variable that you have exported.");
        }
        return value;
    }
}
