package dev.mikan.app.cli;

import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that every command takes, as a picocli mixin. They may stand before or after the subcommand. */
@SuppressWarnings({"NullAway.Init", "UnusedVariable"}) // picocli sets and reads the fields.
final class SandboxOptions {
    /** Where the start script keeps the user's {@code LC_ALL}, which it replaces for the JVM's sake. */
    private static final String USER_LOCALE = "MIKAN_USER_LC_ALL";

    @Spec(Spec.Target.MIXEE)
    private CommandSpec command;

    @Option(
            names = "--sandbox",
            paramLabel = "MODE",
            description = "Where commands run: host (the default; it isolates nothing), local, image:IMAGE,"
                    + " container:NAME, kubernetes:IMAGE, cloudflare:ID or%nfirecracker:VM:HOSTPATH[:USER[:PORT]].")
    private String mode;

    @Option(names = "--state-dir", paramLabel = "DIR", description = "Default: ~/.mikan. Holds settings and vaults.")
    private Path stateDirectory;

    @Option(names = "--conversation", paramLabel = "ID", description = "The conversation. Default: default.")
    private String conversation;

    /** The environment that the user started mikan with. Use it in place of {@code System.getenv()}. */
    static Map<String, String> environment() {
        var environment = new HashMap<>(System.getenv());
        String locale = environment.remove(USER_LOCALE);
        if (locale != null) {
            environment.compute("LC_ALL", (name, forced) -> locale.isEmpty() ? null : locale);
        }
        return environment;
    }

    /** A builder with these options, which shows warnings and progress on stderr. */
    Sandboxes.Builder builder() {
        return Arguments.checked(command, () -> selection().builder());
    }

    CommonOptions selection() {
        CommandSpec top = command;
        while (top.parent() != null && top.parent().parent() != null) {
            top = top.parent();
        }
        return new CommonOptions(
                top.parent() == null ? "console" : top.name(),
                given("--sandbox", String.class),
                given("--state-dir", Path.class),
                given("--conversation", String.class));
    }

    /** Opens the sandboxes for a short-lived command, without the background task that stops idle ones. */
    Sandboxes open(Path workspace) {
        return builder().workspace(workspace).sweep(false).open();
    }

    /** A builder for ls, stop, rm and the like. The mode and the workspace default to those last used. */
    Sandboxes.Builder recalling(@Nullable Path workspace) {
        Sandboxes.Builder builder = builder().recallLastUse().sweep(false);
        return workspace == null ? builder : builder.workspace(workspace);
    }

    /** The conversation's id, checked. */
    String conversation() {
        return Arguments.checked(command, selection()::id);
    }

    boolean namesConversation() {
        return selection().conversation() != null;
    }

    private <T> @Nullable T given(String name, Class<T> type) {
        for (CommandSpec level = command; level != null; level = level.parent()) {
            OptionSpec option = level.findOption(name);
            if (option != null && option.getValue() != null) {
                return type.cast(option.getValue());
            }
        }
        return null;
    }
}
