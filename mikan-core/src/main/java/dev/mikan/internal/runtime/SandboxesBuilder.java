package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.Egress;
import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.PreviewLinks;
import dev.mikan.Sandboxes;
import dev.mikan.TokenRefresher;
import dev.mikan.Vaults;
import dev.mikan.internal.guest.environment.GuestEnvironment;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.internal.runtime.network.FilteredNetwork;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.LastUse;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.OwnVariables;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects what to open. */
public final class SandboxesBuilder implements Sandboxes.Builder {
    private @Nullable Mode mode;
    private @Nullable Path workspace;
    private @Nullable Path stateDirectory;
    private Map<String, String> environment = System.getenv();
    private boolean recall;
    private final List<Consumer<Event>> listeners = new ArrayList<>();
    private @Nullable LoginLinks loginLinks;
    private @Nullable PreviewLinks previewLinks;
    private TokenRefresher refresher = (provider, token) -> {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "This program has set no TokenRefresher.");
    };
    private boolean sweep = true;
    private boolean spares = true;
    private InstantSource clock = InstantSource.system();

    @Override
    public Sandboxes.Builder mode(String text) {
        mode = Mode.parse(text);
        return this;
    }

    @Override
    public Sandboxes.Builder workspace(Path directory) {
        workspace = directory;
        return this;
    }

    @Override
    public Sandboxes.Builder stateDirectory(Path directory) {
        stateDirectory = directory;
        return this;
    }

    @Override
    public Sandboxes.Builder environment(Map<String, String> variables) {
        environment = Map.copyOf(variables);
        return this;
    }

    @Override
    public Sandboxes.Builder recallLastUse() {
        recall = true;
        return this;
    }

    @Override
    public Sandboxes.Builder onEvent(Consumer<Event> listener) {
        listeners.add(listener);
        return this;
    }

    @Override
    public Sandboxes.Builder loginLinks(LoginLinks links) {
        loginLinks = links;
        return this;
    }

    @Override
    public Sandboxes.Builder tokenRefresher(TokenRefresher chosen) {
        refresher = chosen;
        return this;
    }

    @Override
    public Sandboxes.Builder previewLinks(PreviewLinks links) {
        previewLinks = links;
        return this;
    }

    @Override
    public Sandboxes.Builder spares(boolean enabled) {
        spares = enabled;
        return this;
    }

    @Override
    public Sandboxes.Builder sweep(boolean enabled) {
        sweep = enabled;
        return this;
    }

    @Override
    public Sandboxes.Builder clock(InstantSource source) {
        clock = source;
        return this;
    }

    @Override
    public Sandboxes open() {
        return Detached.call(() -> {
            var events = new Events(listeners);
            StateDirectory state = openState();
            Mode chosen = mode(state);
            Store store = openStore(state, chosen, events);
            Optional<Workspace> files = workspace(state);
            Backend backend = openBackend(chosen, store, store::settings, files, events);
            var forCommands = new GuestEnvironment(backend.isSandboxed(), environment.getOrDefault("TZ", ""));
            var network = new FilteredNetwork(state, environment);
            return new OpenSandboxes(
                    Services.of(chosen, store, backend, forCommands, network, refresher, files, clock, events),
                    loginLinks,
                    previewLinks,
                    sweep,
                    spares);
        });
    }

    @Override
    public Vaults openVaults() {
        return Detached.call(() -> {
            StateDirectory state = openState();
            return openStore(state, mode(state), new Events(listeners)).vaults();
        });
    }

    @Override
    public Egress openEgress(String conversationId) {
        var id = new ConversationId(conversationId);
        return Detached.call(() -> {
            var events = new Events(listeners);
            StateDirectory state = openState();
            return new ConversationEgress(openStore(state, mode(state), events), events, Optional.empty(), id);
        });
    }

    @Override
    public List<Finding> diagnose() {
        var setup = new SetupCheck();
        Detached.run(() -> setup.check(
                        "state directory",
                        () -> SetupCheck.writable(openState()),
                        state -> state.root().toString())
                .ifPresent(state -> diagnose(setup, state)));
        return setup.findings();
    }

    private void diagnose(SetupCheck setup, StateDirectory state) {
        setup.checkPermissions(state.root());
        Optional<Workspace> files = setup.check(
                        "workspace",
                        () -> workspace(state),
                        found -> found.map(known -> known.root().toString()).orElse("none given"))
                .flatMap(found -> found);
        var events =
                new Events(Stream.concat(Stream.of(setup), listeners.stream().map(SandboxesBuilder::progressOnly))
                        .toList());
        setup.check(
                        "settings",
                        () -> openStore(state, mode(state), events),
                        store -> "limits: " + store.settings().limits())
                .map(setup::checkConversations)
                .map(store -> setup.checkGateway(store, new FilteredNetwork(state, environment)))
                .ifPresent(store -> setup.checkMode(
                        () -> mode(state).toString(),
                        store.allSettings(),
                        settings -> openBackend(mode(state), store, () -> settings, files, events)));
    }

    /** A diagnosis turns warnings into findings, so they are not passed on as well. */
    private static Consumer<Event> progressOnly(Consumer<Event> listener) {
        return event -> {
            if (event instanceof Event.Progress) {
                listener.accept(event);
            }
        };
    }

    @Override
    public Path stateDirectory() {
        return Optional.ofNullable(stateDirectory)
                .or(() -> OwnVariables.get(environment, "STATE_DIR").map(Path::of))
                .orElseGet(() -> Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".mikan"));
    }

    private StateDirectory openState() {
        return StateDirectory.open(stateDirectory(), Optional.ofNullable(workspace));
    }

    private Optional<LastUse> lastUse(StateDirectory state) {
        return recall ? LastUse.read(state) : Optional.empty();
    }

    private Mode mode(StateDirectory state) {
        return mode != null
                ? mode
                : Mode.parse(lastUse(state).map(LastUse::mode).orElse("host"));
    }

    private Optional<Workspace> workspace(StateDirectory state) {
        return Optional.ofNullable(workspace)
                .or(() -> lastUse(state).flatMap(LastUse::workspace))
                .map(directory -> new Workspace(directory, state.locks()));
    }

    private static Store openStore(StateDirectory state, Mode mode, Events events) {
        var settings = new SettingsFile(state.root(), mode::readSettings, events);
        var conversations = new Conversations(state, Mode::isCommonVaultName);
        var vaults = new VaultStore(state, settings::current, conversations, mode.commonVault(), events);
        return new Store(state, settings, conversations, vaults);
    }

    private Backend openBackend(
            Mode mode, Store store, Supplier<Settings> current, Optional<Workspace> files, Events events) {
        var context = new BackendContext(
                store.state().root(),
                store.state()::instance,
                files.map(Workspace::root),
                environment,
                () -> current.get().forBackend(),
                store.locks(),
                ShellPool::new,
                events);
        Backend backend = mode.provider().open(mode.argument(), context);
        Settings settings = current.get();
        mode.unenforcedLimits(settings, backend.capabilities()).ifPresent(events::warn);
        try {
            mode.checkEnforceable(settings, backend.capabilities());
        } catch (MikanException e) {
            backend.close();
            throw e;
        }
        return backend;
    }
}
