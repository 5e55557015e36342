package dev.mikan.runtime;

import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.LoginLinks;
import dev.mikan.Sandboxes;
import dev.mikan.Vaults;
import dev.mikan.backend.Mode;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects what to open. */
@SuppressWarnings("UnusedVariable")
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
        throw new UnsupportedOperationException();
    }

    @Override
    public Vaults openVaults() {
        throw new UnsupportedOperationException();
    }

    @Override
    public List<Finding> diagnose() {
        throw new UnsupportedOperationException();
    }
}
