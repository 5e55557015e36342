package dev.mikan.backends.docker;

import static java.util.Objects.requireNonNull;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Network;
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
    private final BackendContext context;
    private final ContainerShells shells;

    ContainerBackend(String name, BackendContext context) {
        this.engine = Discovery.connect(context.environment());
        this.context = context;
        this.name = name;
        var last = new AtomicReference<>(existing());
        this.shells = new ContainerShells(engine, () -> Optional.of(requireNonNull(last.get())), () -> {
            Container now = running();
            last.set(now);
            return Optional.of(now);
        });
    }

    private Container existing() {
        return Container.inspect(engine, name)
                // The engine also matches id prefixes, so a missing "db" could select an unrelated container.
                .filter(found -> found.name().equals(name)
                        || (name.length() >= 12 && found.id().startsWith(name)))
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.NOT_FOUND,
                        "There is no container " + Text.quoted(name) + " at " + engine.endpoint() + ". Create it with: "
                                + engine.tool() + " run -d --init --name " + name
                                + " -v WORKSPACE:/workspace IMAGE sleep infinity"));
    }

    private Container running() {
        Container container = existing();
        if (container.running()) {
            return container;
        }
        try {
            engine.post(container.path() + "/start", null);
        } catch (EngineException e) {
            // Podman refuses all but one of several starts at once.
            if (!existing().running()) {
                throw e.explain("start the container " + name, "Mend it or create it anew.");
            }
        }
        return existing();
    }

    @Override
    public Set<Capability> capabilities() {
        return ContainerProvider.CAPABILITIES;
    }

    @Override
    public boolean sharesHostNetwork(Network network) {
        return existing().onHostNetwork();
    }

    @Override
    public boolean isStopped(Placement placement) {
        return !existing().running();
    }

    @Override
    public GuestLayout layout(Placement placement) {
        // Under /tmp, because the container's user may have no home.
        return new GuestLayout(GuestLayout.WORKSPACE, "/tmp/mikan-" + placement.key(), Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(shells);
    }

    @Override
    public List<Finding> diagnose() {
        return EngineDoctor.ofContainer(engine, existing(), context);
    }

    @Override
    public void close() {
        engine.close();
    }
}
