package dev.mikan.app.cli;

import dev.mikan.Command;
import dev.mikan.Sandboxes;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan shell}. */
@CommandLine.Command(
        name = "shell",
        description = "Open a shell, or run a program, on a terminal in a sandbox.",
        customSynopsis = "mikan shell [OPTIONS] WORKSPACE [-- COMMAND...]",
        footer = "%n" + QuitKeys.HELP,
        exitCodeOnExecutionException = ExitCodes.MIKAN_FAILED,
        exitCodeListHeading = "%nExit status: the program's own, or%n",
        exitCodeList = {
            "2:wrong usage, or stdin or stdout is no terminal",
            "124:it timed out",
            "125:mikan failed, or the sandbox was lost",
            "130:it was cancelled",
            "137:the memory limit killed it"
        })
@SuppressWarnings("NullAway.Init")
final class ShellCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(names = "--timeout", paramLabel = "TIME", description = ExecCommand.TIMEOUT_HELP)
    private @Nullable Duration timeout;

    @Option(names = "--cwd", paramLabel = "DIR", description = ExecCommand.CWD_HELP)
    private @Nullable String cwd;

    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME=VALUE",
            description = ExecCommand.ENV_HELP)
    private List<String> variables = new ArrayList<>();

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Parameters(
            index = "1..*",
            paramLabel = "COMMAND",
            description = ExecCommand.COMMAND_HELP + " Default: the shell that sandbox.shell names.")
    private List<String> words = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        if (!Arguments.areAllAfterDashes(spec, words)) {
            throw Arguments.wrong(spec, "Give the workspace, then --, then the command, as in: mikan shell demo -- vi");
        }
        TerminalOptions program = Arguments.checked(spec, this::program);
        Sandboxes.Builder builder = options.builder().workspace(workspace).sweep(false);
        if (!Streams.stdinIsTerminal() || !Streams.stdoutIsTerminal()) {
            throw Arguments.wrong(
                    spec, "Stdin and stdout must both be a terminal. With a pipe or a file, use 'mikan exec -i'.");
        }
        try (Sandboxes sandboxes = builder.open();
                Terminal.Attachment attachment = sandboxes
                        .conversation(options.conversation())
                        .terminals()
                        .openAttached(program.withSize(UserTerminal.size()))) {
            return new ShellSession(attachment).run(timeout);
        }
    }

    /** The words and the options mean what they mean to exec. */
    private TerminalOptions program() {
        Command command =
                new ExecRequest(options.selection(), workspace, words, variables, cwd, null, timeout, false).command();
        TerminalOptions program = TerminalOptions.of(command.script())
                .withEnv(TerminalType.variables(SandboxOptions.environment()))
                .withEnv(command.env());
        return command.cwd().map(program::withCwd).orElse(program);
    }
}
