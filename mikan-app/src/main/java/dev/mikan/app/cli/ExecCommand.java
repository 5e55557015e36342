package dev.mikan.app.cli;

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
    static final String TIMEOUT_HELP = "End the command after this long: 30, 90s, 10m.";
    static final String CWD_HELP = "The working directory, inside the sandbox.";
    static final String ENV_HELP = "Add a variable. NAME alone passes on your own, and keeps its value out of ps.";
    static final String COMMAND_HELP = "One word is a shell string. Several are a program and its arguments.";

    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(names = "--timeout", paramLabel = "TIME", description = TIMEOUT_HELP)
    private @Nullable Duration timeout;

    @Option(names = "--cwd", paramLabel = "DIR", description = CWD_HELP)
    private @Nullable String cwd;

    @Option(
            names = "--shell",
            paramLabel = "SHELL",
            description = "The shell: sh (the default), a name or path, or auto for bash where it is installed.")
    private @Nullable String shell;

    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME=VALUE",
            description = ENV_HELP)
    private List<String> variables = new ArrayList<>();

    @Option(
            names = {"-i", "--interactive"},
            description = "Pass stdin to the command.")
    private boolean passStdin;

    @Parameters(index = "0", paramLabel = "WORKSPACE", description = ConsoleCommand.WORKSPACE_HELP)
    private Path workspace;

    @Parameters(index = "1..*", paramLabel = "COMMAND", description = COMMAND_HELP)
    private List<String> words = new ArrayList<>();

    @Override
    public Integer call() {
        return Arguments.checked(spec, request()::prepare).getAsInt();
    }

    ExecRequest request() {
        if (words.isEmpty() || !Arguments.areAllAfterDashes(spec, words)) {
            throw Arguments.wrong(
                    spec, "Give the workspace, then --, then the command, as in: mikan exec demo -- 'echo hello'.");
        }
        return new ExecRequest(options.selection(), workspace, words, variables, cwd, shell, timeout, passStdin);
    }
}
