package dev.mikan.backends.docker;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.MountPoints;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.SpareKeys;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.Spares;
import dev.mikan.spi.StopSignal;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The spares of {@code image:}. A claim turns the container's {@link SpareLinks}, renames its directory's mount point, and
 * then renames the container, which is the commit point. Its labels and its network keep the spare's key for life.
 *
 * <p>The mount point lies in the container's {@code /workspace}, which mikan reaches through {@code /proc/PID/root}. An
 * ordinary user cannot write there under a root engine, but then commands usually cannot either. In that case a read-only
 * directory of the host stands in, and commands see no difference. Each spare tries a rename before it is offered.
 */
final class ImageSpares implements Spares {
    private static final String TRIAL_NAME = ".mikan-trial";
    private static final Pattern FIRST_PROCESS = Pattern.compile("(?m)^NSpid:.*\\t1$");
    private static final Duration TRIAL_TIMEOUT = Duration.ofSeconds(30);

    private final ImageMachines machines;
    private final Engine engine;
    private final BackendContext context;
    private final ManagedContainers containers;
    private final NetworkDriver networks;
    private final Path root;

    /** Of this process's spares, by key. One that mounts the whole workspace has none. */
    private final Map<String, MountPoints> mountPoints = new ConcurrentHashMap<>();

    /** The image and the options with which a directory of the host was last found to be needed, and to do. */
    private volatile List<Object> needsStandIn = List.of();

    ImageSpares(
            ImageMachines machines,
            Engine engine,
            BackendContext context,
            ManagedContainers containers,
            NetworkDriver networks,
            Path root) {
        this.machines = machines;
        this.engine = engine;
        this.context = context;
        this.containers = containers;
        this.networks = networks;
        this.root = root;
    }

    private SpareLinks links(String key) {
        return new SpareLinks(
                root.resolve(key),
                context.workspace().map(StateDirectory::realPath).orElse(root));
    }

    @Override
    public Started start(MachineSpec spec) {
        Placement placement = spec.placement();
        SpareLinks links = links(placement.key());
        List<Object> recipe =
                List.of(Image.obtain(engine, spec.image(), context).id(), spec.options());
        boolean standIn = MountPoints.needRenaming(spec) && recipe.equals(needsStandIn);
        links.pointAt(placement);
        machines.create(
                spec,
                mounts -> Stream.concat(
                                standIn ? Stream.of(links.mountPointsOnHost().create(spec)) : Stream.empty(),
                                links.redirect(mounts, placement).stream())
                        .toList());
        Runner shells = machines.runner(placement.key());
        try {
            Machine machine = machines.found(placement.key());
            Optional<MountPoints> points = Optional.empty();
            if (MountPoints.needRenaming(spec)) {
                points = standIn ? Optional.of(links.mountPointsOnHost()) : findWorkspace(placement);
                if (points.isEmpty()) {
                    requireThatStandInWouldDo(shells, spec);
                    shells.close();
                    discard(placement.key());
                    needsStandIn = recipe;
                    return start(spec);
                }
                mountPoints.put(placement.key(), points.get());
            }
            tryRenaming(points, shells, spec);
            return new Started(machine, shells);
        } catch (RuntimeException e) {
            shells.close();
            throw e;
        }
    }

    /** Looks for the container's first process. The id that the engine gives may be of another PID namespace. */
    private static Optional<MountPoints> findWorkspace(Placement spare) {
        return HostProcesses.ids().stream()
                .filter(pid -> new File("/proc/" + pid + "/root" + spare.guestDirectory()).exists())
                .filter(pid ->
                        FIRST_PROCESS.matcher(HostProcesses.read(pid, "status")).find())
                .map(pid -> Path.of("/proc/" + pid + "/root" + GuestLayout.WORKSPACE))
                .filter(Files::isWritable)
                .findFirst()
                .map(MountPoints::new);
    }

    /** It does if commands cannot write the container's {@code /workspace}, and the image has nothing there. */
    private static void requireThatStandInWouldDo(Runner shells, MachineSpec spec) {
        Set<String> mounted = spec.mounts().stream()
                .map(mount -> Path.of(mount.target()))
                .filter(target -> target.startsWith(GuestLayout.WORKSPACE))
                .map(target -> target.getFileName().toString())
                .collect(Collectors.toSet());
        if (!ask(shells, "[ -w /workspace ] || ls -A /workspace")
                .lines()
                .collect(Collectors.toSet())
                .equals(mounted)) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "A running container's directory cannot be renamed here, because its /workspace is out of mikan's reach."
                            + " Run mikan as root or with a rootless engine, on the engine's machine, or take that setting out.");
        }
    }

    private Container container(String key) {
        return containers.lastSeen(key).or(() -> containers.find(key)).orElseThrow(() -> ImageMachines.gone(key));
    }

    /** Checks that the container has the host's own directories, and not a view by path, as in a virtual machine. */
    private void tryRenaming(Optional<MountPoints> points, Runner shells, MachineSpec spec) {
        Placement placement = spec.placement();
        points.ifPresent(found -> found.rename(placement.guestName(), TRIAL_NAME));
        String directory = points.isPresent() ? GuestLayout.WORKSPACE + "/" + TRIAL_NAME : placement.guestDirectory();
        String seen = ask(shells, "stat -c %d:%i " + Command.quote(directory) + " " + ContainerConfig.CREDENTIALS);
        points.ifPresent(found -> found.rename(TRIAL_NAME, placement.guestName()));
        Path source = links(placement.key()).workspace().resolve(placement.directoryName());
        if (!seen.lines().toList().equals(List.of(identity(source), identity(placement.credentials())))) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "A container's mounts do not follow a rename here, as with an engine in a virtual machine or with gVisor."
                            + " Take that setting out.");
        }
    }

    private static String identity(Path path) {
        try {
            return MountPoints.identity(path);
        } catch (IOException e) {
            throw PrivateFiles.failure("inspect", path, e);
        }
    }

    private static String ask(Runner shells, String script) {
        var answer = new BoundedBuffer("A spare sandbox gave too long an answer. Check its image.");
        Invocation.Sink stdout = (stream, bytes, offset, length) -> {
            if (stream == Output.STDOUT) {
                answer.write(bytes, offset, length);
            }
        };
        Outcome outcome = shells.run(new Invocation(
                script, "/", Map.of(), Optional.empty(), Optional.of(TRIAL_TIMEOUT), stdout, new StopSignal()));
        if (!(outcome instanceof Outcome.Exited)) {
            throw new NotStartedException("A spare sandbox ended or hung as it started.", null);
        }
        return answer.text();
    }

    @Override
    public Machine claim(MachineSpec spare, MachineSpec conversation) {
        String key = conversation.placement().key();
        Container container = container(spare.placement().key());
        SpareLinks links = links(container.firstKey());
        links.pointAt(conversation.placement());
        links.recordMounts(conversation);
        Optional.ofNullable(mountPoints.remove(container.firstKey()))
                .ifPresent(points -> points.rename(
                        spare.placement().guestName(), conversation.placement().guestName()));
        containers.promote(key, container.id());
        try {
            Machine machine = machines.found(key);
            if (!conversation.limits().equals(spare.limits())) {
                machine = machines.resize(machine, conversation.limits());
                ContainerLimits.checkInCgroup(engine, container.id(), conversation.limits());
            }
            return machine;
        } catch (MikanException e) {
            containers.remove(container.id());
            throw e;
        }
    }

    /** What {@link ContainerConfig#mounts} gave for the container's present mounts. */
    String mountsOf(Container container) {
        return container.key().equals(container.firstKey())
                ? container.label(Labels.MOUNTS)
                : links(container.firstKey()).recordedMounts();
    }

    /** Deletes the network and the links of a container that was a spare. */
    void afterRemoval(Container container) {
        if (Spares.isSpare(container.firstKey())) {
            networks.release(container.firstKey(), Optional.empty());
            PrivateFiles.delete(root.resolve(container.firstKey()));
        }
    }

    @Override
    public Set<String> keys() {
        Set<String> keys = SpareKeys.in(root);
        if (!keys.isEmpty()) {
            keys.removeAll(claimedKeys());
        }
        return keys;
    }

    private Set<String> claimedKeys() {
        return containers.list(true).stream()
                .filter(entry -> !entry.key().equals(entry.firstKey()))
                .map(ManagedContainers.Listed::firstKey)
                .collect(Collectors.toSet());
    }

    @Override
    public void discard(String key) {
        mountPoints.remove(key);
        if (containers.find(key).isPresent() || !claimedKeys().contains(key)) {
            machines.remove(key, false);
            PrivateFiles.delete(root.resolve(key));
        }
    }
}
