package dev.mikan.cli;

import dev.mikan.Command;
import dev.mikan.EnvName;
import dev.mikan.Execution;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan exec}. */
@CommandLine.Command(
        name = "exec",
        description = "Run one command in a conversation's sandbox.",
        customSynopsis = "mikan exec [OPTIONS] WORKSPACE -- COMMAND...",
        exitCodeOnExecutionException = ExitCodes.MIKAN_FAILED,
        exitCodeListHeading = "%nExit status: the command's own, or%n",
        exitCodeList = {
            "2:wrong usage",
            "124:it timed out",
            "125:mikan failed, or the sandbox was lost",
            "130:it was cancelled",
            "137:the memory limit killed it"
        })
@SuppressWarnings("NullAway.Init")
final class ExecCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(names = "--timeout", paramLabel = "TIME", description = "End the command after this long: 30, 90s, 10m.")
    private @Nullable Duration timeout;

    @Option(names = "--cwd", paramLabel = "DIR", description = "The working directory, inside the sandbox.")
    private @Nullable String cwd;

    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME=VALUE",
            description = "Add a variable. NAME alone passes on your own, and keeps its value out of ps.")
    private List<String> variables = new ArrayList<>();

    @Option(
            names = {"-i", "--interactive"},
            description = "Pass stdin to the command.")
    private boolean passStdin;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Parameters(
            index = "1..*",
            paramLabel = "COMMAND",
            description = "One word is a shell string. Several are a program and its arguments.")
    private List<String> words = new ArrayList<>();

    @Override
    public Integer call() {
        Command command = Arguments.checked(spec, this::command);
        try (Sandboxes sandboxes = options.open(workspace)) {
            Sandbox sandbox = sandboxes.conversation(options.conversation());
            var started = new CompletableFuture<Execution>();
            Shutdown.onSignal(() -> {
                var unused = started.thenAccept(Execution::cancel);
                return true;
            });
            Execution execution = sandbox.start(command, Streams::relay);
            started.complete(execution);
            return ExitCodes.report(execution.await());
        }
    }

    private Command command() {
        // Without this, `mikan exec -- make test` would run `test` in a new workspace called `make`.
        List<String> typed = spec.commandLine().getParseResult().originalArgs();
        int separator = typed.indexOf("--");
        if (words.isEmpty() || separator < 0 || typed.size() - separator - 1 != words.size()) {
            throw Arguments.wrong(
                    spec, "Give the workspace, then --, then the command, as in: mikan exec demo -- 'echo hello'.");
        }
        Command command = words.size() == 1 ? Command.of(words.getFirst()) : Command.ofArguments(words);
        for (String variable : variables) {
            String[] parts = variable.split("=", 2);
            command = command.withEnv(parts[0], parts.length == 2 ? parts[1] : inherited(new EnvName(parts[0])));
        }
        if (cwd != null) {
            command = command.withCwd(cwd);
        }
        if (timeout != null) {
            command = command.withTimeout(timeout);
        }
        return passStdin ? command.withStdin(System.in) : command;
    }

    private String inherited(EnvName name) {
        String value = SandboxOptions.environment().get(name.value());
        if (value == null) {
            throw Arguments.wrong(spec, "--env needs NAME=VALUE, or the name of a variable that you have exported.");
        }
        return value;
    }
}
