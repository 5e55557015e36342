package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Gives each conversation a container of its own, made from one image. */
final class ImageBackend implements Backend {
    private final Engine engine;
    private final String image;
    private final Set<Capability> capabilities;
    private final BackendContext context;
    private final OwnContainers containers;
    private final ImageMachines machines;

    private ImageBackend(Engine engine, String image, Set<Capability> capabilities, BackendContext context) {
        this.engine = engine;
        this.image = image;
        this.capabilities = capabilities;
        this.context = context;
        this.containers = new OwnContainers(engine, context.instance());
        this.machines = new ImageMachines(engine, image, context, containers);
    }

    static Backend open(String image, Set<Capability> capabilities, BackendContext context) {
        return new ImageBackend(Discovery.connect(context.environment()), image, capabilities, context);
    }

    @Override
    public Set<Capability> capabilities() {
        return capabilities;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(
                Blueprint.WORKSPACE + "/" + placement.directoryName(),
                "~/.mikan",
                Optional.of(Blueprint.CREDENTIALS),
                false);
    }

    @Override
    public Runner runner(Placement placement) {
        String key = placement.key();
        return new ShellPool(
                new ContainerShells(engine, () -> containers.lastSeen(key), () -> containers.find(key), true));
    }

    @Override
    public Optional<Machines> machines() {
        return Optional.of(machines);
    }

    @Override
    public void checkReady() {
        var unused = Image.obtain(engine, image, context);
    }

    @Override
    public List<Finding> diagnose() {
        return Doctor.ofImage(engine, image, context);
    }

    @Override
    public void close() {
        engine.close();
    }
}
