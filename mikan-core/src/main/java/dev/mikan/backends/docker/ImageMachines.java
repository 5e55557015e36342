package dev.mikan.backends.docker;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.NotStartedException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The containers of {@code image:}.
 *
 * <p>A replacement is made under a successor's name and proved to work while the old container is untouched. Removing
 * the old one is the single step that decides: before it, a successor is debris; after it, the successor is the sandbox
 * and only lacks its name. {@link #settle} draws that conclusion after a crash.
 */
final class ImageMachines implements Machines {
    private final Engine engine;
    private final String imageName;
    private final BackendContext context;
    private final OwnContainers containers;
    private final Wiring wiring;
    private final Cgroup cgroup;
    private final Surveys surveys;
    private final Ownership ownership;

    ImageMachines(Engine engine, String imageName, BackendContext context, OwnContainers containers) {
        Path files = context.stateDirectory().resolve("image");
        this.engine = engine;
        this.imageName = imageName;
        this.context = context;
        this.containers = containers;
        this.wiring = Wiring.of(engine, context.instance());
        this.cgroup = new Cgroup(engine, files.resolve("limits"));
        this.surveys = new Surveys(engine, containers, context.locks(), files);
        this.ownership = new Ownership(files.resolve("users"));
    }

    @Override
    public String defaultImage() {
        return imageName;
    }

    @Override
    public Optional<Machine> find(String key) {
        return containers.find(key).map(this::machine);
    }

    private Machine machine(Container container) {
        return new Machine(
                container.label(Labels.KEY),
                container.id(),
                container.running(),
                container.startedAt(),
                cgroup.inForce(container));
    }

    private Machine found(String key) {
        return find(key).orElseThrow(() -> gone(key));
    }

    private static NotStartedException gone(String key) {
        return new NotStartedException(
                "The container " + OwnContainers.plainName(key) + " was removed while mikan worked on it. Try again.",
                null);
    }

    @Override
    public List<Machine> list() {
        var machines = new TreeMap<String, Machine>();
        for (OwnContainers.Entry entry : containers.list(true)) {
            if (entry.running() || entry.passing()) {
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
                .filter(OwnContainers.Entry::running)
                .map(OwnContainers.Entry::key)
                .collect(Collectors.toSet());
    }

    @Override
    public Machine start(MachineSpec spec) {
        String key = spec.placement().key();
        Optional<Container> existing = settle(key);
        if (existing.isPresent() && existing.get().running()) {
            cgroup.set(existing.get(), spec.limits());
            return found(key);
        }
        try {
            if (existing.isPresent()) {
                resume(existing.get(), spec);
            } else {
                create(spec);
            }
        } catch (MikanException e) {
            throw undo(e, () -> stop(key));
        }
        return found(key);
    }

    private void create(MachineSpec spec) {
        String key = spec.placement().key();
        Map<String, Object> request = prepare(spec);
        String plain = OwnContainers.plainName(key);
        String id = creating(() -> containers.create(key, plain, request).orElseGet(() -> {
            String made = containers.createUnshared(key, containers.suffixedName(key), request);
            spec.notices()
                    .accept("A container that mikan did not make for this state directory is called " + plain
                            + ", so this sandbox is " + containers.suffixedName(key) + ".");
            return made;
        }));
        try {
            run(id);
        } catch (MikanException e) {
            throw undo(e, () -> containers.remove(id));
        }
    }

    /** Gets the image, the directories and the network ready, and gives the request for the container. */
    private Map<String, Object> prepare(MachineSpec spec) {
        String key = spec.placement().key();
        Blueprint.checkEngine(engine, ImageOptions.of(spec), spec.limits());
        Image image = Image.obtain(engine, spec.image(), context);
        Surveys.Survey survey = surveys.of(image, spec);
        HomeSeed.extract(survey.home(), spec.placement().home());
        ownership.grant(survey.account().access(), spec);
        Wiring.Link network = spec.network() == Network.NONE ? Wiring.Link.NONE : wiring.prepare(spec);
        return Blueprint.sandbox(engine, image, survey, spec, containers.labels(key), network);
    }

    private String creating(Supplier<String> creation) {
        try {
            return creation.get();
        } catch (EngineException e) {
            throw explain(e, "create");
        }
    }

    private void run(String id) {
        try {
            engine.post("/containers/" + id + "/start", null);
        } catch (EngineException e) {
            throw explain(e, "start");
        }
    }

    private MikanException explain(EngineException e, String verb) {
        if (e.status() == 404 || e.says("marked for removal")) {
            // The container or its network went away: by hand, or on the last request of a mikan that was killed.
            return new NotStartedException("Could not " + verb + " the sandbox: " + e.reason() + ". Try again.", e);
        }
        return Blueprint.explain(
                engine, e, verb + " a container of " + imageName, "Run mikan doctor to check the set-up.");
    }

    private void resume(Container container, MachineSpec spec) {
        String key = spec.placement().key();
        ownership.grant(Access.of(container), spec);
        if (hasNetwork(container)) {
            wiring.reconnect(container, spec);
        }
        if (engine.podman()) {
            run(container.id());
            cgroup.set(containers.find(key).orElseThrow(() -> gone(key)), spec.limits());
        } else {
            cgroup.set(container, spec.limits());
            run(container.id());
        }
    }

    private static boolean hasNetwork(Container container) {
        return !container.label(Labels.NETWORK).equals(Blueprint.NO_NETWORK);
    }

    @Override
    public Optional<Drift> drift(Machine machine, MachineSpec spec) {
        return containers
                .lastSeen(machine.key())
                .filter(seen ->
                        seen.id().equals(machine.handle()) && seen.startedAt().equals(machine.run()))
                .or(() -> Container.inspect(engine, machine.handle()))
                .flatMap(container -> Blueprint.drift(container, spec, engine));
    }

    @Override
    public Machine replace(Machine old, MachineSpec spec) {
        String key = old.key();
        Optional<Container> before = settle(key);
        if (before.isEmpty()) {
            return start(spec);
        }
        String id;
        try {
            Map<String, Object> request = prepare(spec);
            id = creating(() -> containers.createUnshared(key, containers.successorName(key), request));
            run(id);
            Probe.checkShell(engine, id);
            containers.remove(before.get().id());
        } catch (MikanException e) {
            throw undo(e, () -> {
                tidy(key);
                containers.find(key).ifPresent(kept -> ownership.grant(Access.of(kept), spec));
            });
        }
        containers.promote(key, id);
        if (spec.network() == Network.NONE) {
            wiring.release(key, Optional.empty());
        }
        return found(key);
    }

    /** Cleans up after a failure, which stays the one to report. What cannot be cleaned now is left to {@link #tidy}. */
    private static MikanException undo(MikanException failure, Runnable cleaning) {
        try {
            cleaning.run();
        } catch (MikanException e) {
            failure.addSuppressed(e);
        }
        return failure;
    }

    /** Finishes or undoes a replacement that was cut short, and gives the conversation's container. */
    private Optional<Container> settle(String key) {
        Optional<Container> current = containers.find(key);
        if (current.isPresent() && current.get().name().equals(containers.successorName(key))) {
            containers.promote(key, current.get().id());
            return containers.find(key);
        }
        if (current.isPresent()) {
            containers.named(key, containers.successorName(key)).ifPresent(debris -> containers.remove(debris.id()));
        }
        return current;
    }

    @Override
    public Machine resize(Machine machine, Limits limits) {
        cgroup.set(Container.inspect(engine, machine.handle()).orElseThrow(() -> gone(machine.key())), limits);
        return found(machine.key());
    }

    @Override
    public void stop(String key) {
        Optional<Container> container = settle(key);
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
        wiring.release(key, container);
        cgroup.forget(key);
    }

    @Override
    public void remove(String key, boolean purge) {
        settle(key).ifPresent(container -> containers.remove(container.id()));
        tidy(key);
    }

    @Override
    public Limits capacity() {
        EngineInfo info = engine.info();
        Limits size = info.cpus() > 0 ? Limits.NONE.withCpus((double) info.cpus()) : Limits.NONE;
        return info.memoryBytes() >= Limits.MIN_MEMORY_BYTES ? size.withMemoryBytes(info.memoryBytes()) : size;
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        return cgroup.usage(machine.handle());
    }

    @Override
    public Set<String> untidy() {
        var keys = new ArrayList<>(wiring.holders());
        List<OwnContainers.Entry> entries = containers.list(true);
        entries.stream()
                .filter(entry -> entry.running() && entry.networked())
                .forEach(entry -> keys.remove(entry.key()));
        entries.stream().filter(OwnContainers.Entry::passing).forEach(entry -> keys.add(entry.key()));
        return new TreeSet<>(keys);
    }

    @Override
    public void tidy(String key) {
        containers.named(key, containers.surveyName(key)).ifPresent(debris -> containers.remove(debris.id()));
        Optional<Container> container = settle(key);
        wiring.release(key, container);
        if (container.filter(Container::running).isEmpty()) {
            cgroup.forget(key);
        }
    }
}
