package dev.mikan.internal.runtime;

import static java.util.Objects.requireNonNull;

import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.runtime.network.FilteredNetwork;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.AllSettings;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gathers the findings of {@code mikan doctor}. A check that throws is a problem, and those that depend on it are left out. */
final class SetupCheck implements Consumer<Event> {
    private final List<Finding> findings = new CopyOnWriteArrayList<>();
    private volatile String subject = "java";

    SetupCheck() {
        findings.add(Finding.ok("java", Runtime.version().toString()));
    }

    /** Runs one check, and records what it gives or throws. */
    <T> Optional<T> check(String about, Supplier<T> step, Function<T, String> success) {
        subject = about;
        try {
            T value = step.get();
            findings.add(Finding.ok(about, success.apply(value)));
            return Optional.of(value);
        } catch (MikanException e) {
            findings.add(Finding.problem(about, String.valueOf(e.getMessage())));
            return Optional.empty();
        }
    }

    /** Refuses a state directory in which mikan could store nothing. It writes nothing to find that out. */
    static StateDirectory writable(StateDirectory state) {
        Path existing = state.root();
        while (!Files.exists(existing)) {
            existing = requireNonNull(existing.getParent());
        }
        var used = new ArrayList<>(List.of(existing));
        Stream.of("locks", "conversations", "vaults", "homes", "audit")
                .map(state.root()::resolve)
                .filter(Files::exists)
                .forEach(used::add);
        for (Path path : used) {
            if (!Files.isWritable(path)) {
                throw new MikanException(
                        Kind.STORAGE,
                        Text.line(path.toString())
                                + " cannot be written: it is read-only, or on a read-only file system. Make it writable, or choose another --state-dir.");
            }
        }
        if (existing.toFile().getTotalSpace() > 0 && existing.toFile().getUsableSpace() == 0) {
            throw new MikanException(
                    Kind.STORAGE,
                    "The disk of " + Text.line(existing.toString())
                            + " is full. Free some space, or choose another --state-dir.");
        }
        return state;
    }

    /** Names each damaged record, list of hosts and file of variables, and each missing template. A vault itself warns of what it withholds. */
    Store checkConversations(Store store) {
        Conversations conversations = store.conversations();
        Consumer<String> damaged = fault -> findings.add(Finding.problem("conversations", fault));
        for (Conversation conversation : conversations.byKeys(conversations.keys(), damaged)) {
            try {
                var unusedHosts = conversation.allowedHosts().read();
                var unusedSecrets = store.vaults().byKey(conversation.key()).boundSecrets();
                Optional<String> template = conversation.facts().template();
                if (store.allSettings().find(template).isEmpty()) {
                    damaged.accept(conversation.key() + " has the template " + Text.quoted(template.orElseThrow())
                            + ", which is gone, so nothing runs in it. Put it back in sandbox.templates, or run mikan"
                            + " template unset for that conversation.");
                }
            } catch (MikanException e) {
                damaged.accept(String.valueOf(e.getMessage()));
            }
        }
        return store;
    }

    /** In a filtered network this makes the authority and the guests' files, which the back end's checks need. */
    Store checkGateway(Store store, FilteredNetwork network) {
        store.allSettings().stream()
                .filter(settings -> settings.network() == Network.FILTERED)
                .forEach(settings -> add(settings, network.diagnose(settings.egress())));
        network.close();
        return store;
    }

    void checkPermissions(Path stateRoot) {
        List<Path> open = Stream.of(stateRoot, stateRoot.resolve("vaults"))
                .filter(SetupCheck::isOpenToOthers)
                .toList();
        if (open.contains(stateRoot)) {
            findings.add(Finding.warning(
                    "permissions",
                    "Other users can look into " + stateRoot + ". Run: chmod 700 "
                            + open.stream().map(Path::toString).collect(Collectors.joining(" "))));
        }
    }

    /** Has the back end check the plain settings and then, if it could be opened, each template that differs for it. */
    void checkMode(Supplier<String> mode, AllSettings all, Function<Settings, Backend> open) {
        check("mode", () -> open.apply(all.plain()), backend -> mode.get()).ifPresent(plain -> {
            checkBackend(all.plain(), () -> plain);
            all.templates().forEach((name, settings) -> {
                subject = "template " + name;
                int before = findings.size();
                if (!settings.forBackend().equals(all.plain().forBackend())) {
                    checkBackend(settings, () -> open.apply(settings));
                }
                if (findings.size() == before) {
                    findings.add(Finding.ok(subject, "it needs nothing more of " + mode.get()));
                }
            });
        });
    }

    private void checkBackend(Settings settings, Supplier<Backend> open) {
        try (Backend backend = open.get()) {
            backend.diagnose().forEach(finding -> add(settings, finding));
        } catch (MikanException e) {
            findings.add(Finding.problem(subject, String.valueOf(e.getMessage())));
        }
    }

    /** A template's finding goes under its name, and is left out if the plain settings gave the same. */
    private void add(Settings settings, Finding finding) {
        if (settings.template().isEmpty()) {
            findings.add(finding);
        } else if (!findings.contains(finding)) {
            findings.add(new Finding(
                    finding.level(),
                    "template " + settings.template().get(),
                    finding.subject() + ": " + finding.detail()));
        }
    }

    List<Finding> findings() {
        return List.copyOf(findings);
    }

    @Override
    public void accept(Event event) {
        if (event instanceof Event.Warning warning) {
            findings.add(Finding.warning(subject, warning.message()));
        }
    }

    private static boolean isOpenToOthers(Path path) {
        try {
            return Files.exists(path)
                    && !PosixFilePermissions.toString(Files.getPosixFilePermissions(path))
                            .endsWith("------");
        } catch (IOException e) {
            throw PrivateFiles.failure("inspect", path, e);
        }
    }
}
