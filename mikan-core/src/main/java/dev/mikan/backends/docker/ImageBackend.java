package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.guest.InstallAdvice;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Gives each conversation a container of its own. */
final class ImageBackend implements Backend {
    private final Engine engine;
    private final BackendContext context;
    private final ManagedContainers containers;
    private final ImageMachines machines;

    ImageBackend(String image, BackendContext context) {
        this.engine = Discovery.connect(context.environment());
        this.context = context;
        this.containers = new ManagedContainers(engine, context.instance());
        this.machines = new ImageMachines(engine, image, context, containers);
    }

    @Override
    public Set<Capability> capabilities() {
        return ImageProvider.CAPABILITIES;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(placement.guestDirectory(), "~/.mikan", Optional.of(ContainerConfig.CREDENTIALS), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return machines.runner(placement.key());
    }

    @Override
    public Optional<Machines> machines() {
        return Optional.of(machines);
    }

    @Override
    public Optional<RelayConnector> relay(Placement placement) {
        String key = placement.key();
        return Optional.of(new ContainerRelay(engine, () -> containers.lastSeen(key), () -> containers.find(key)));
    }

    @Override
    public void checkReady() {
        var unused = Image.obtain(engine, machines.plainImage(), context);
    }

    @Override
    public Optional<String> advice(String output, BackendSettings settings) {
        return InstallAdvice.inImage(
                output, () -> settings.options(ImageOptions.class).system());
    }

    @Override
    public List<Finding> diagnose() {
        return EngineDoctor.ofImage(engine, machines.plainImage(), context);
    }

    @Override
    public void close() {
        engine.close();
    }
}
