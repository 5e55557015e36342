package dev.mikan.backends.docker;

import static java.util.Objects.requireNonNull;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;

/** Runs every conversation in one container that the user made. mikan starts it when needed, and never stops it. */
final class ContainerBackend implements Backend {
    private final Engine engine;
    private final String name;
    private final Set<Capability> capabilities;
    private final ContainerShells shells;

    private ContainerBackend(Engine engine, String name, Set<Capability> capabilities, Container first) {
        this.engine = engine;
        this.name = name;
        this.capabilities = capabilities;
        var last = new AtomicReference<>(first);
        this.shells = new ContainerShells(engine, () -> Optional.of(requireNonNull(last.get())), () -> {
            Container now = running();
            last.set(now);
            return Optional.of(now);
        });
    }

    static Backend open(String name, Set<Capability> capabilities, BackendContext context) {
        Engine engine = Discovery.connect(context.environment());
        return new ContainerBackend(engine, name, capabilities, existing(engine, name));
    }

    private static Container existing(Engine engine, String name) {
        return Container.inspect(engine, name)
                // The engine also takes any start of an id, so that a missing "db" could pick a stranger.
                .filter(found -> found.name().equals(name)
                        || (name.length() >= 12 && found.id().startsWith(name)))
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.NOT_FOUND,
                        "There is no container " + Text.quoted(name) + " at " + engine.endpoint() + ". Create it with: "
                                + engine.tool() + " run -d --init --name " + name
                                + " -v WORKSPACE:/workspace IMAGE sleep infinity"));
    }

    private Container running() {
        Container container = existing(engine, name);
        if (container.running()) {
            return container;
        }
        try {
            engine.post(container.path() + "/start", null);
        } catch (EngineException e) {
            // Podman refuses all but one of several starts at once.
            if (!existing(engine, name).running()) {
                throw e.explain("start the container " + name, "Mend it or create it anew.");
            }
        }
        return existing(engine, name);
    }

    @Override
    public Set<Capability> capabilities() {
        return capabilities;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        // Not under the home, which a container's user need not have.
        return new GuestLayout(Blueprint.WORKSPACE, "/tmp/mikan-" + placement.key(), Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return new ShellPool(shells);
    }

    @Override
    public List<Finding> diagnose() {
        return Doctor.ofContainer(engine, existing(engine, name));
    }

    @Override
    public void close() {
        engine.close();
    }
}
