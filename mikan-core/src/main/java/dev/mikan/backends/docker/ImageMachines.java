package dev.mikan.backends.docker;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Drift;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.SavedSystems;
import dev.mikan.spi.Spares;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Creates, starts, replaces, stops and removes the containers of {@code image:}.
 *
 * <p>To replace a container, it creates the new one under a temporary name, checks that a shell opens in it, removes
 * the old one, and renames the new one. Removing the old one is the commit point. After a crash, {@link
 * ContainerLeftovers#recoverReplacement} deletes the new container if the old one still exists, and otherwise renames it.
 */
final class ImageMachines implements Machines {
    private final Engine engine;
    private final String imageName;
    private final BackendContext context;
    private final ManagedContainers containers;
    private final NetworkDriver networks;
    private final ContainerLimits containerLimits;
    private final ContainerLeftovers leftovers;

    private final ImageInspector inspector;
    private final MountPermissions permissions;
    private final SystemImages systems;
    private final ImageSpares spares;

    ImageMachines(Engine engine, String imageName, BackendContext context, ManagedContainers containers) {
        Path files = context.stateDirectory().resolve("image");
        this.engine = engine;
        this.imageName = imageName;
        this.context = context;
        this.containers = containers;
        this.networks = NetworkDriver.of(engine, context.instance());
        this.containerLimits = new ContainerLimits(engine, files.resolve("limits"));
        this.leftovers = new ContainerLeftovers(containers, networks, containerLimits);
        this.inspector = new ImageInspector(engine, containers, context.locks(), files);
        this.permissions = new MountPermissions(files.resolve("users"));
        this.systems = new SystemImages(engine, containers, context, this::removeContainer);
        this.spares = new ImageSpares(this, engine, context, containers, networks, files.resolve("spares"));
    }

    @Override
    public String defaultImage() {
        return imageName;
    }

    /** The image of a conversation with no template. */
    String plainImage() {
        return context.settings().get().image().orElse(imageName);
    }

    /** Runs commands in whichever container has this key at the time. */
    Runner runner(String key) {
        return context.shellPools()
                .apply(new ContainerShells(
                        engine,
                        () -> containers.lastSeen(key),
                        () -> containers.find(key),
                        Optional.of(context.stateDirectory())));
    }

    @Override
    public Optional<Machine> find(String key) {
        return containers.find(key).map(this::machine);
    }

    private Machine machine(Container container) {
        return new Machine(
                container.key(),
                container.id(),
                container.running(),
                container.startedAt(),
                containerLimits.inForce(container));
    }

    Machine found(String key) {
        return find(key).orElseThrow(() -> gone(key));
    }

    static NotStartedException gone(String key) {
        return new NotStartedException(
                "The container " + ManagedContainers.plainName(key)
                        + " was removed while mikan worked on it. Try again.",
                null);
    }

    @Override
    public List<Machine> list() {
        var machines = new TreeMap<String, Machine>();
        for (ManagedContainers.Listed entry : containers.list(true)) {
            if (Spares.isSpare(entry.key())) {
                continue;
            }
            if (entry.running() || entry.temporary()) {
                find(entry.key()).ifPresent(machine -> machines.put(entry.key(), machine));
            } else {
                machines.putIfAbsent(entry.key(), new Machine(entry.key(), entry.id(), false, "", Limits.NONE));
            }
        }
        return List.copyOf(machines.values());
    }

    @Override
    public Set<String> runningKeys() {
        return containers.list(false).stream()
                .filter(entry -> entry.running() && !entry.copiesFiles() && !Spares.isSpare(entry.key()))
                .map(ManagedContainers.Listed::key)
                .collect(Collectors.toSet());
    }

    @Override
    public Machine start(MachineSpec spec) {
        String key = spec.placement().key();
        Optional<Container> existing = leftovers.recoverReplacement(key);
        if (existing.isPresent() && existing.get().running()) {
            containerLimits.set(existing.get(), spec.limits());
            return found(key);
        }
        try {
            if (existing.isPresent()) {
                resume(existing.get(), spec);
            } else {
                create(spec, UnaryOperator.identity());
            }
        } catch (MikanException e) {
            throw undo(e, () -> stop(key));
        }
        return found(key);
    }

    /** Creates and starts a container. {@code redirect} changes its mounts. */
    void create(MachineSpec spec, UnaryOperator<List<Mount>> redirect) {
        String key = spec.placement().key();
        Map<String, Object> request = prepare(spec, redirect);
        systems.current(key, Image.obtain(engine, spec.image(), context))
                .ifPresent(restored -> request.put("Image", restored));
        String plain = ManagedContainers.plainName(key);
        String id = explainingFailure(
                spec,
                () -> containers.create(key, plain, request).orElseGet(() -> {
                    String made = containers.createOrRefuse(key, containers.suffixedName(key), request);
                    spec.notices()
                            .accept("A container that mikan did not make for this state directory is called " + plain
                                    + ", so this sandbox is " + containers.suffixedName(key) + ".");
                    return made;
                }));
        try {
            run(id, spec);
            ContainerLimits.checkInCgroup(engine, id, spec.limits());
        } catch (MikanException e) {
            throw undo(e, () -> containers.remove(id));
        }
    }

    /** Prepares the image, the directories and the network, and returns the request that creates the container. */
    private Map<String, Object> prepare(MachineSpec spec, UnaryOperator<List<Mount>> redirect) {
        String key = spec.placement().key();
        ContainerConfig.checkEngine(engine, ImageOptions.of(spec), spec.limits());
        Image image = Image.obtain(engine, spec.image(), context);
        ImageInspector.ImageDetails details = inspector.of(image, spec);
        if (ImageOptions.of(spec).system().install() && !details.containerUser().isRoot()) {
            spec.notices()
                    .accept("sandbox.image.install has no effect, because commands do not run as root. Set"
                            + " sandbox.image.user to \"0\" as well.");
        }
        HomeSeed.extract(details.home(), spec.placement().home());
        permissions.grant(details.containerUser().access(), spec);
        NetworkDriver.ContainerNetwork network =
                spec.network() == Network.BRIDGE ? networks.prepare(spec) : NetworkDriver.ContainerNetwork.NONE;
        return ContainerConfig.sandbox(
                engine, image, details, spec, containers.labels(key), network, context.stateDirectory(), redirect);
    }

    private String explainingFailure(MachineSpec spec, Supplier<String> creation) {
        try {
            return creation.get();
        } catch (EngineException e) {
            throw explain(e, "create", spec);
        }
    }

    private void run(String id, MachineSpec spec) {
        try {
            engine.post("/containers/" + id + "/start", null);
        } catch (EngineException e) {
            throw explain(e, "start", spec);
        }
    }

    private MikanException explain(EngineException e, String verb, MachineSpec spec) {
        if (e.status() == 404 || e.messageContains("marked for removal")) {
            // The container or its network was removed, by hand or by the last request of a mikan that was killed.
            return new NotStartedException("Could not " + verb + " the sandbox: " + e.reason() + ". Try again.", e);
        }
        return ContainerConfig.explain(
                engine, e, verb + " a container of " + spec.image(), "Run mikan doctor to check the set-up.");
    }

    private void resume(Container container, MachineSpec spec) {
        String key = spec.placement().key();
        permissions.grant(MountAccess.of(container), spec);
        // The container mounts it, and a backup need not hold it.
        var unused = InstalledHelper.directory(context.stateDirectory());
        if (ContainerConfig.hasOwnNetwork(container.label(Labels.NETWORK))) {
            networks.reconnect(container, spec);
        }
        if (engine.podman()) {
            run(container.id(), spec);
            containerLimits.set(containers.find(key).orElseThrow(() -> gone(key)), spec.limits());
        } else {
            containerLimits.set(container, spec.limits());
            run(container.id(), spec);
        }
        ContainerLimits.checkInCgroup(engine, container.id(), spec.limits());
    }

    @Override
    public Optional<Drift> drift(Machine machine, MachineSpec spec) {
        return containers
                .lastSeen(machine.key())
                .filter(seen ->
                        seen.id().equals(machine.handle()) && seen.startedAt().equals(machine.run()))
                .or(() -> Container.inspect(engine, machine.handle()))
                .flatMap(container -> ContainerConfig.drift(container, spares.mountsOf(container), spec, engine));
    }

    @Override
    public Machine replace(Machine old, MachineSpec spec) {
        String key = old.key();
        Optional<Container> before = leftovers.recoverReplacement(key);
        if (before.isEmpty()) {
            return start(spec);
        }
        String id;
        try {
            Map<String, Object> request = prepare(spec, UnaryOperator.identity());
            id = explainingFailure(
                    spec, () -> containers.createOrRefuse(key, containers.replacementName(key), request));
            run(id, spec);
            OneShotExec.checkShell(engine, id, context);
            ContainerLimits.checkInCgroup(engine, id, spec.limits());
            containers.remove(before.get().id());
        } catch (MikanException e) {
            throw undo(e, () -> {
                tidy(key);
                containers.find(key).ifPresent(kept -> permissions.grant(MountAccess.of(kept), spec));
            });
        }
        containers.promote(key, id);
        spares.afterRemoval(before.get());
        systems.forgetCurrent(key);
        if (spec.network() != Network.BRIDGE) {
            networks.release(key, Optional.empty());
        }
        return found(key);
    }

    /** Runs the clean-up and returns the original failure. If the clean-up fails too, {@link #tidy} does it later. */
    private static MikanException undo(MikanException failure, Runnable cleanUp) {
        try {
            cleanUp.run();
        } catch (MikanException e) {
            failure.addSuppressed(e);
        }
        return failure;
    }

    @Override
    public Machine resize(Machine machine, Limits limits) {
        containerLimits.set(Container.inspect(engine, machine.handle()).orElseThrow(() -> gone(machine.key())), limits);
        return found(machine.key());
    }

    @Override
    public void stop(String key) {
        Optional<Container> container = leftovers.recoverReplacement(key);
        if (container.isPresent() && container.get().running()) {
            try {
                engine.post(container.get().path() + "/stop?t=2", null);
            } catch (EngineException e) {
                if (containers.find(key).filter(Container::running).isPresent()) {
                    throw e.explain("stop " + container.get().name(), "Try again, or remove it with mikan rm.");
                }
            }
            container = containers.find(key);
        }
        leftovers.releaseNetworks(key, container);
        containerLimits.forget(key);
    }

    @Override
    public void remove(String key, boolean purge) {
        removeContainer(key);
        tidy(key);
        if (purge) {
            systems.keepOnly(key, Set.of());
        }
    }

    private void removeContainer(String key) {
        leftovers.recoverReplacement(key).ifPresent(container -> {
            containers.remove(container.id());
            spares.afterRemoval(container);
        });
        systems.forgetCurrent(key);
    }

    /** That container sees every conversation's files, so it is never made from a template's image. */
    @Override
    public FileAccess accessFiles(MachineSpec spec, Path scratch) {
        if (PrivateFiles.entries(spec.placement().home()).isEmpty()
                && containers.find(spec.placement().key()).isEmpty()) {
            // So that a snapshot from before the first command holds the home that this command would find.
            ImageInspector.ImageDetails details = inspector.of(Image.obtain(engine, spec.image(), context), spec);
            HomeSeed.extract(details.home(), spec.placement().home());
        }
        Image image = Image.obtain(engine, plainImage(), context);
        return ContainerFiles.open(
                engine, containers, image, spec, context.workspace().orElseThrow());
    }

    @Override
    public Optional<SavedSystems> savedSystems() {
        return Optional.of(systems);
    }

    @Override
    public Optional<Spares> spares() {
        return Optional.of(spares);
    }

    @Override
    public void reclaimFiles(Placement placement) {
        if (ForeignFiles.exist(placement, context.workspace())) {
            try {
                Image image = Image.obtain(engine, plainImage(), context);
                ForeignFiles.reclaim(engine, containers, image, placement, context);
            } catch (MikanException e) {
                // The purge may succeed all the same, and names the file if it does not.
                context.events()
                        .accept(new Event.Warning("Could not take back the files that " + placement.key()
                                + " left to other users: " + Text.reason(e)));
            }
        }
    }

    @Override
    public Limits capacity() {
        EngineInfo info = engine.info();
        Limits size = info.cpus() > 0 ? Limits.NONE.withCpus((double) info.cpus()) : Limits.NONE;
        return info.memoryBytes() >= Limits.MIN_MEMORY_BYTES ? size.withMemoryBytes(info.memoryBytes()) : size;
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        return containerLimits.usage(machine.handle());
    }

    @Override
    public long systemBytes(String key) {
        return containers
                .find(key)
                .flatMap(container -> engine.find(container.path() + "/json?size=true"))
                .map(json -> Math.max(0, json.number("SizeRw")))
                .orElse(0L);
    }

    @Override
    public Set<String> untidy() {
        return leftovers.keys();
    }

    @Override
    public void tidy(String key) {
        leftovers.clear(key);
    }
}
