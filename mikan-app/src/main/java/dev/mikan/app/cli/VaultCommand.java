package dev.mikan.app.cli;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.Vaults;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** {@code mikan vault} and its verbs. None of them prints a value or takes one as an argument. */
@CommandLine.Command(
        name = "vault",
        description = "Store credentials: set, unset, import, put, rm, list.",
        synopsisSubcommandLabel = "COMMAND",
        commandListHeading = "%nCommands:%n",
        footer = "%nTry: printf %%s \"$TOKEN\" | mikan vault set GH_TOKEN --conversation=D123",
        subcommands = {
            VaultCommand.SetVariable.class,
            VaultCommand.UnsetVariable.class,
            VaultCommand.ImportVariables.class,
            VaultCommand.PutFile.class,
            VaultCommand.RemoveFile.class,
            VaultCommand.ListNames.class,
            VaultCommand.ListProfiles.class
        })
@SuppressWarnings("NullAway.Init")
final class VaultCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    /** Accepts the common options before the verb. The verb's own mixin looks them up here. */
    @Mixin
    @SuppressWarnings("UnusedVariable")
    private SandboxOptions options;

    @Option(
            names = "--shared",
            paramLabel = "NAME",
            scope = ScopeType.INHERIT,
            description = "Address this shared profile, not a conversation's vault.")
    private @Nullable String shared;

    @Override
    public void run() {
        throw Arguments.wrong(spec, "Say what to do: set, unset, import, put, rm, list or profiles.");
    }

    /** A subcommand of {@code mikan vault}. The options choose its vault. */
    abstract static class Verb implements Callable<Integer> {
        @Spec
        CommandSpec spec;

        @Mixin
        SandboxOptions options;

        @CommandLine.ParentCommand
        private VaultCommand parent;

        /** Refuses wrong usage, before a new conversation is recorded. */
        void checkArguments() {}

        abstract int run(Vault vault) throws IOException;

        @Override
        public final Integer call() throws IOException {
            String profile = parent.shared;
            if (profile != null && options.namesConversation()) {
                throw Arguments.wrong(spec, "Give --shared or --conversation, not both.");
            }
            checkArguments();
            Vaults vaults = options.builder().openVaults();
            if (profile == null) {
                return runOnConversation(vaults.conversation(options.conversation()));
            }
            Vault vault = Arguments.checked(spec, () -> vaults.shared(profile));
            if (!(this instanceof StoringVerb)
                    && vaults.sharedNames().stream()
                            .noneMatch(name -> vault.name().equals("shared/" + name))) {
                throw new MikanException(
                        MikanException.Kind.NOT_FOUND,
                        "There is no shared profile " + Text.quoted(profile) + ". 'mikan vault profiles' lists them.");
            }
            return run(vault);
        }

        private int runOnConversation(Vault vault) throws IOException {
            if (this instanceof StoringVerb && options.namesConversation() && vault.isCommon()) {
                Streams.say(
                        "warning: All conversations in that container share one vault, whatever --conversation says.");
            }
            return run(vault);
        }

        static int removed(boolean wasThere, String name, Vault vault) {
            if (!wasThere) {
                throw new MikanException(
                        MikanException.Kind.NOT_FOUND,
                        "The vault " + vault.name() + " has no " + name + ". 'mikan vault list' shows what it has.");
            }
            Streams.say("Removed the " + name + " from the vault " + vault.name() + ".");
            return 0;
        }
    }

    /** A verb that adds to the vault, and so may create a shared profile. */
    abstract static class StoringVerb extends Verb {
        /** Says which of the stored variables are bound, and what keeps those from working. */
        final void reportBindings(Vault vault, List<String> names) {
            var bound = new TreeMap<>(vault.hosts());
            bound.keySet().retainAll(names);
            bound.forEach((name, hosts) -> Streams.say(
                    name + " is bound to " + String.join(", ", hosts) + ". Commands get a placeholder for it."));
            if (!bound.isEmpty() && !vault.name().startsWith("shared/")) {
                options.builder()
                        .openEgress(options.conversation())
                        .bindingNotices(bound.values().stream()
                                .flatMap(List::stream)
                                .distinct()
                                .toList())
                        .forEach(notice -> Streams.say("warning: " + notice));
            }
        }
    }

    @CommandLine.Command(name = "set", description = "Store a variable, read from a hidden prompt or from stdin.")
    static final class SetVariable extends StoringVerb {
        @Parameters(index = "0", paramLabel = "NAME", description = "The variable's name, such as GH_TOKEN.")
        private String name;

        @Parameters(index = "1..*", hidden = true)
        private List<String> stray = new ArrayList<>();

        @Option(
                names = "--host",
                paramLabel = "HOST",
                description = "Bind it to this host, so that commands get a placeholder. Repeat it for more hosts."
                        + " It needs a filtered network.")
        private List<String> hosts = new ArrayList<>();

        @Option(names = "--unbind", description = "Lift its binding, so that commands get the new value.")
        private boolean unbind;

        @Override
        void checkArguments() {
            if (unbind && !hosts.isEmpty()) {
                throw Arguments.wrong(spec, "Give --host or --unbind, not both.");
            }
            if (!stray.isEmpty() || name.contains("=")) {
                throw Arguments.wrong(
                        spec,
                        "A value is never taken from an argument, where others can see it. Give only the name, and"
                                + " type the value at the prompt or pipe it in.");
            }
            var unused = Arguments.checked(spec, () -> new EnvName(name));
        }

        @Override
        int run(Vault vault) throws IOException {
            Optional<String> value = SecretInput.value(new EnvName(name));
            if (value.isEmpty()) {
                Streams.say("Nothing was stored.");
                return ExitCodes.CANCELLED;
            }
            vault.putEnv(Map.of(name, value.get()), unbind || !hosts.isEmpty() ? Map.of(name, hosts) : Map.of());
            Streams.say("Stored " + name + " in the vault " + vault.name() + ".");
            reportBindings(vault, List.of(name));
            return 0;
        }
    }

    @CommandLine.Command(name = "unset", description = "Remove a variable.")
    static final class UnsetVariable extends Verb {
        @Parameters(paramLabel = "NAME", description = "The variable's name.")
        private String name;

        @Override
        void checkArguments() {
            var unused = Arguments.checked(spec, () -> new EnvName(name));
        }

        @Override
        int run(Vault vault) {
            return removed(vault.removeEnv(name), "variable " + name, vault);
        }
    }

    @CommandLine.Command(name = "import", description = "Store all the variables of a .env file, or none.")
    static final class ImportVariables extends StoringVerb {
        @Parameters(paramLabel = "FILE", description = "The .env file, or - for stdin.")
        private Path file;

        @Override
        int run(Vault vault) {
            List<String> names = vault.importEnv(SecretInput.file(file), SecretInput.describe(file));
            Streams.say(
                    names.isEmpty()
                            ? "There are no variables in " + SecretInput.describe(file) + ". Nothing was stored."
                            : "Stored " + String.join(", ", names) + " in the vault " + vault.name() + ".");
            reportBindings(vault, names);
            return 0;
        }
    }

    @CommandLine.Command(name = "put", description = "Store a file, such as an SSH key.")
    static final class PutFile extends StoringVerb {
        @Parameters(paramLabel = "FILE", description = "The file, or - for stdin.")
        private Path file;

        @Option(names = "--name", paramLabel = "NAME", description = "Its name in the vault. Default: the file's.")
        private @Nullable String name;

        @Option(
                names = "--target",
                paramLabel = "PATH",
                description = "Where it appears in the sandbox, such as%n'~/.ssh/id_ed25519'. Default: ~/NAME.")
        private @Nullable String target;

        @Override
        void checkArguments() {
            if (name == null && SecretInput.isStdin(file)) {
                throw Arguments.wrong(spec, "A file from stdin needs a name: add --name NAME.");
            }
        }

        @Override
        int run(Vault vault) {
            byte[] content = SecretInput.file(file);
            String stored = name != null ? name : String.valueOf(file.getFileName());
            if (target == null) {
                vault.putFile(stored, content);
            } else {
                vault.putFile(stored, content, target);
            }
            vault.files().stream()
                    .filter(found -> found.name().equals(stored))
                    .forEach(found -> Streams.say("Stored " + Text.name(stored) + " in the vault " + vault.name()
                            + ". Its place in a sandbox is " + Text.name(found.target()) + "."));
            if (target != null && target.startsWith(Arguments.home() + "/")) {
                Streams.say(
                        "warning: That is in your own home. If you meant the sandbox's, quote the tilde: --target '~"
                                + target.substring(Arguments.home().length()) + "'.");
            }
            return 0;
        }
    }

    @CommandLine.Command(name = "rm", description = "Remove a file.")
    static final class RemoveFile extends Verb {
        @Parameters(paramLabel = "FILE", description = "Its name in the vault.")
        private String name;

        @Override
        int run(Vault vault) {
            return removed(vault.removeFile(name), "file " + Text.quoted(name), vault);
        }
    }

    @CommandLine.Command(name = "list", aliases = "ls", description = "List the names of variables and files.")
    static final class ListNames extends Verb {
        @Option(names = "--json", description = Listing.JSON_HELP)
        private boolean json;

        record VaultListing(
                String vault, List<String> env, List<Vault.StoredFile> files, Map<String, List<String>> hosts) {}

        @Override
        int run(Vault vault) {
            var names = new VaultListing(vault.name(), vault.envNames(), vault.files(), vault.hosts());
            if (json) {
                Listing.json(names);
            } else if (names.env().isEmpty() && names.files().isEmpty()) {
                Streams.say("The vault " + vault.name() + " is empty.");
            } else {
                names.env()
                        .forEach(name ->
                                System.out.println(name + binding(names.hosts().get(name))));
                names.files()
                        .forEach(
                                file -> System.out.println(Text.name(file.name()) + " -> " + Text.name(file.target())));
            }
            return 0;
        }

        private static String binding(@Nullable List<String> hosts) {
            if (hosts == null) {
                return "";
            }
            return hosts.isEmpty() ? " (damaged: store it again)" : " (bound to " + String.join(", ", hosts) + ")";
        }
    }

    @CommandLine.Command(name = "profiles", description = "List the shared profiles.")
    static final class ListProfiles implements Runnable {
        @Mixin
        private SandboxOptions options;

        @Option(names = "--json", description = Listing.JSON_HELP)
        private boolean json;

        @Override
        public void run() {
            List<String> names = options.builder().openVaults().sharedNames();
            if (json) {
                Listing.json(names);
            } else {
                names.forEach(System.out::println);
            }
        }
    }
}
