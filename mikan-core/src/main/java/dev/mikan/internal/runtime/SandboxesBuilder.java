package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.Limits;
import dev.mikan.LoginLinks;
import dev.mikan.Sandboxes;
import dev.mikan.Vaults;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.internal.util.OwnVariables;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Mode;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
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
    private boolean sweep = true;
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
            Home home = home(state(), new Events(listeners));
            Optional<Workspace> files = workspace(home.state);
            var sandboxes = new OpenSandboxes(home, backend(home, files), files, clock, loginLinks);
            if (sweep) {
                sandboxes.startSweeping();
            }
            return sandboxes;
        });
    }

    @Override
    public Vaults openVaults() {
        return Detached.call(() -> home(state(), new Events(listeners)).vaults);
    }

    @Override
    public List<Finding> diagnose() {
        var diagnosis = new Diagnosis();
        Detached.run(() -> diagnosis
                .check("state directory", this::state, state -> state.root().toString())
                .ifPresent(state -> {
                    diagnosis.checkPermissions(state.root());
                    Optional<Workspace> files = diagnosis
                            .check(
                                    "workspace",
                                    () -> workspace(state),
                                    found -> found.map(known -> known.root().toString())
                                            .orElse("none given"))
                            .flatMap(found -> found);
                    var events = new Events(Stream.concat(
                                    Stream.of(diagnosis), listeners.stream().map(SandboxesBuilder::progressOnly))
                            .toList());
                    diagnosis
                            .check(
                                    "settings",
                                    () -> home(state, events),
                                    home -> "limits: " + home.settings.get().limits())
                            .flatMap(home -> diagnosis.check(
                                    "mode", () -> backend(home, files), backend -> home.mode.toString()))
                            .ifPresent(diagnosis::checkBackend);
                }));
        return diagnosis.findings();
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

    private StateDirectory state() {
        return StateDirectory.open(stateDirectory(), Optional.ofNullable(workspace));
    }

    private Optional<LastUse> lastUse(StateDirectory state) {
        return recall ? LastUse.read(state.root()) : Optional.empty();
    }

    private Home home(StateDirectory state, Events events) {
        Mode chosen = Optional.ofNullable(mode)
                .or(() -> lastUse(state).map(LastUse::mode))
                .orElseGet(Mode::byDefault);
        return new Home(chosen, state, events);
    }

    private Optional<Workspace> workspace(StateDirectory state) {
        return Optional.ofNullable(workspace)
                .or(() -> lastUse(state).map(LastUse::workspace))
                .map(directory -> new Workspace(directory, state.locks()));
    }

    private Backend backend(Home home, Optional<Workspace> files) {
        StateDirectory state = home.state;
        Backend backend = Backends.open(
                home.mode,
                new BackendContext(
                        state.root(),
                        state::instance,
                        files.map(Workspace::root),
                        environment,
                        home.settings,
                        state.locks(),
                        home.events));
        Limits limits = home.settings.get().limits();
        if (!limits.equals(Limits.NONE) && !backend.capabilities().contains(Capability.LIMITS)) {
            home.events.accept(new Event.Warning("The configured limits (" + limits + ") are not enforced in "
                    + home.mode + ". They need image: or kubernetes:."));
        }
        if (home.settings.get().network() == Settings.Network.NONE
                && !backend.capabilities().contains(Capability.LIFECYCLE)) {
            backend.close();
            throw Backends.lacking(Capability.LIFECYCLE, "The setting sandbox.network: none", home.mode);
        }
        return backend;
    }
}
