package dev.mikan.app.cli;

import dev.mikan.Egress;
import dev.mikan.LoginLinks;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.app.login.LoginServer;
import dev.mikan.app.preview.LoopbackPreviews;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** {@code mikan} with no subcommand. */
@CommandLine.Command(
        name = "mikan",
        versionProvider = Version.class,
        customSynopsis = {"mikan [OPTIONS] WORKSPACE", "       mikan COMMAND [OPTIONS] ..."},
        description = {
            "Give each of an AI agent's conversations its own sandbox, vault and limits.",
            "",
            "With no command, open a console: each line from a terminal or a pipe is a chat command, such as"
                    + " /pi-sandbox or /login, or else runs in the sandbox.",
            ""
        },
        commandListHeading = "%nCommands:%n",
        footer = {"", "Try: mikan exec demo -- 'echo hello'"},
        exitCodeOnExecutionException = ExitCodes.MIKAN_FAILED)
@SuppressWarnings({"NullAway.Init", "UnusedVariable"})
final class ConsoleCommand implements Callable<Integer> {
    static final String WORKSPACE_HELP = "The directory of the conversations' files, created when missing.";

    /** Other tools' command names, each with mikan's equivalent. */
    private static final Map<String, String> SUGGESTIONS =
            Map.of("list", "ls", "status", "ls", "version", "--version", "login", "vault");

    /** Commands that are newer than a workspace such as "hello" may be. They need more words, so a typo fails anyway. */
    private static final Set<String> NEVER_ALONE = Set.of("egress", "fork", "forward", "shell", "snapshot", "template");

    @Spec
    private CommandSpec spec;

    @Mixin
    private SandboxOptions options;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    private boolean help;

    @Option(
            names = {"-V", "--version"},
            versionHelp = true,
            description = "Show the version.")
    private boolean version;

    @Parameters(arity = "0..1", paramLabel = "WORKSPACE", description = WORKSPACE_HELP)
    private @Nullable Path workspace;

    @Override
    public Integer call() throws IOException {
        if (workspace == null) {
            throw Arguments.wrong(spec, "Name a workspace directory, as in 'mikan demo', or a command.");
        }
        refuseMistypedCommand(workspace);
        try (var login = new LoginServer(SandboxOptions.environment());
                var previews = new LoopbackPreviews(options.conversation(), LibraryLogs::install);
                Sandboxes sandboxes = options.builder()
                        .spares(false)
                        .workspace(workspace)
                        .loginLinks(quietly(login))
                        .previewLinks(previews)
                        .open();
                LineSource lines = Streams.stdinIsTerminal() ? TerminalLines.open() : new PipedLines(System.in)) {
            previews.serve(sandboxes);
            return new Console(sandboxes.mode(), sandboxes.conversation(options.conversation()), lines).run();
        }
    }

    /** The first link starts a web server, whose start-up lines do not belong in the console. */
    private static LoginLinks quietly(LoginServer login) {
        return new LoginLinks() {
            @Override
            public URI issue(Vault vault) {
                LibraryLogs.install();
                return login.issue(vault);
            }

            @Override
            public URI issue(Vault vault, Egress egress, Delivery delivery) {
                LibraryLogs.install();
                return login.issue(vault, egress, delivery);
            }
        };
    }

    /** Any word is a valid workspace, so a mistyped command would otherwise create a directory and open a console. */
    private void refuseMistypedCommand(Path directory) {
        String typed = directory.toString();
        Optional<String> meant = Optional.ofNullable(SUGGESTIONS.get(typed))
                .or(() -> spec.subcommands().keySet().stream()
                        .filter(name -> !NEVER_ALONE.contains(name) && isNear(name, typed))
                        .findFirst());
        if (meant.isPresent() && !Files.exists(directory)) {
            throw Arguments.wrong(
                    spec,
                    "Did you mean 'mikan " + meant.get() + "'? For a new workspace of that name, write ./" + typed);
        }
    }

    /** Whether they differ by at most a swap or one letter. Short names are skipped: too many words are that close. */
    private static boolean isNear(String name, String typed) {
        return name.length() > 3 && Text.distance(name, typed) <= (name.length() == typed.length() ? 2 : 1);
    }
}
