package dev.mikan.backends.local;

import com.sun.management.OperatingSystemMXBean;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.Outcome;
import dev.mikan.Usage;
import dev.mikan.internal.guest.MountPoints;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Drift;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.Spares;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Starts and stops the sandboxes of {@code local}.
 *
 * <p>A sandbox is a {@link Jail}, with a cgroup where there is one, and it ends with this process. It has no system of its own
 * to keep, so resuming or replacing it means starting a new one.
 *
 * <p>Another mikan process may have a sandbox for the same conversation, on the same files. The methods named "elsewhere" find
 * those through {@link RuntimeDirectories}.
 */
final class LocalMachines implements Machines {

    private static final Duration START_PAUSE = Duration.ofMillis(500);

    private record Entry(
            Jail jail,
            RuntimeDirectories.Directory directory,
            MachineSpec spec,
            Optional<Cgroup> group,
            Optional<MemoryKills> kills) {}

    private final Bubblewrap bubblewrap;
    private final BackendContext context;
    private final Optional<CgroupTree> cgroups;
    private final RuntimeDirectories directories;
    private final HostLauncher launcher;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();

    /** All that is kept of a sandbox that was stopped, so that its status is not "absent". */
    private final Set<String> stopped = ConcurrentHashMap.newKeySet();

    private final AtomicBoolean tidied = new AtomicBoolean();
    private volatile boolean closed;

    LocalMachines(Bubblewrap bubblewrap, BackendContext context, Optional<CgroupTree> cgroups) {
        this.bubblewrap = bubblewrap;
        this.context = context;
        this.cgroups = cgroups;
        this.directories = new RuntimeDirectories(context.stateDirectory(), context.locks());
        this.launcher = new HostLauncher(context.stateDirectory());
    }

    /** Reaches whichever sandbox the conversation has at the time. */
    ShellConnector connector(String key) {
        return new ShellConnector() {
            @Override
            public Channel open(Receiver receiver) throws IOException {
                Entry entry = entry(key);
                Channel shell = entry.jail().openShell(receiver);
                return entry.kills().map(kills -> kills.watch(shell)).orElse(shell);
            }

            @Override
            public boolean hasOwnCgroup() {
                return cgroups.isPresent();
            }

            @Override
            public Optional<String> helperPath() {
                return Optional.of(InstalledHelper.GUEST_PATH);
            }

            @Override
            public Outcome explainLoss(String reason) {
                boolean memory = Optional.ofNullable(entries.get(key))
                        .flatMap(Entry::kills)
                        .filter(MemoryKills::cameJustNow)
                        .isPresent();
                return memory ? new Outcome.OutOfMemory() : new Outcome.Lost(reason);
            }

            @Override
            public Optional<Resumer> resumer() {
                return Optional.of(
                        sessionToKill -> StoppedProcesses.resume(entry(key).jail(), sessionToKill));
            }
        };
    }

    /** As {@link #connector}. */
    RelayConnector relay(String key) {
        return new RelayConnector() {
            @Override
            public ShellConnector.Channel open(ShellConnector.Receiver receiver) throws IOException {
                Entry entry = entries.get(key);
                if (entry == null || !entry.jail().running()) {
                    throw Jail.gone();
                }
                if (entry.spec().network() != Network.FILTERED) {
                    throw new IOException("the sandbox was not started with a filtered network");
                }
                return LocalRelay.open(context.stateDirectory(), launcher, entry.jail(), receiver);
            }

            @Override
            public boolean isInSharedGuest() {
                return false;
            }
        };
    }

    /** Of several, it takes the first. One on the host's network needs no way of its own. */
    Optional<RelayConnector> portsElsewhere(String key) {
        return directories.visibleOthers(key, ownDirectories()).stream()
                .map(RuntimeDirectories.Other::pid)
                .filter(LocalRelay::hasOwnNetwork)
                .findFirst()
                .map(pid -> receiver -> LocalRelay.openForPorts(context.stateDirectory(), pid, receiver));
    }

    private Entry entry(String key) throws IOException {
        return Optional.ofNullable(entries.get(key)).orElseThrow(Jail::gone);
    }

    @Override
    public Optional<Machine> find(String key) {
        Entry entry = entries.get(key);
        if (entry != null) {
            return Optional.of(machine(key, entry));
        }
        return stopped.contains(key) ? Optional.of(new Machine(key, key, false, "", Limits.NONE)) : Optional.empty();
    }

    @Override
    public List<Machine> list() {
        return Stream.concat(entries.keySet().stream(), stopped.stream())
                .distinct()
                .filter(key -> !Spares.isSpare(key))
                .flatMap(key -> find(key).stream())
                .toList();
    }

    @Override
    public Set<String> runningKeys() {
        return keys(true);
    }

    private Set<String> keys(boolean running) {
        return entries.entrySet().stream()
                .filter(entry -> entry.getValue().jail().running() == running)
                .map(Map.Entry::getKey)
                .filter(key -> !Spares.isSpare(key))
                .collect(Collectors.toSet());
    }

    private static Machine machine(String key, Entry entry) {
        return new Machine(key, key, entry.jail().running(), entry.directory().run(), limits(entry.group()));
    }

    private static Limits limits(Optional<Cgroup> group) {
        return group.map(Cgroup::limits).orElse(Limits.NONE);
    }

    @Override
    public boolean arePerProcess() {
        return true;
    }

    @Override
    public Optional<Machine> findElsewhere(String key) {
        return elsewhere(key)
                .map(other -> new Machine(key, key, true, other.run(), limits(CgroupTree.sandboxGroup(other.pid()))));
    }

    private Optional<RuntimeDirectories.Other> elsewhere(String key) {
        return directories.visibleOthers(key, ownDirectories()).stream().findFirst();
    }

    @Override
    public Set<String> runningElsewhere() {
        return directories.keysOfOthers(ownDirectories());
    }

    @Override
    public void stopElsewhere(String key) {
        directories.endOthers(key, ownDirectories());
        // A start takes well under the pause, so what is still unannounced after it is an older mikan's.
        if (directories.hasUnannounced(ownDirectories())) {
            LockSupport.parkNanos(START_PAUSE.toNanos());
            if (directories.hasUnannounced(ownDirectories())) {
                context.events()
                        .accept(new Event.Warning(
                                "Another mikan, probably an older release, has local sandboxes that cannot be seen from here. If "
                                        + key + " has one there, it still runs: stop that mikan to end it."));
            }
        }
    }

    private Set<Path> ownDirectories() {
        return entries.values().stream().map(entry -> entry.directory().path()).collect(Collectors.toSet());
    }

    @Override
    public Machine start(MachineSpec spec) {
        if (!tidied.getAndSet(true)) {
            var unused = directories.clearAbandoned(Set.of());
        }
        String key = spec.placement().key();
        RuntimeDirectories.Directory directory = directories.create();
        Entry entry;
        try {
            entry = launch(spec, directory);
        } catch (RuntimeException e) {
            directory.close();
            throw e;
        }
        Optional.ofNullable(entries.put(key, entry)).ifPresent(LocalMachines::end);
        stopped.remove(key);
        if (closed) {
            stop(key);
        }
        return machine(key, entry);
    }

    private Entry launch(MachineSpec spec, RuntimeDirectories.Directory directory) {
        Optional<Cgroup> group = cgroups.map(tree -> tree.create(directory.run(), spec.limits()));
        Jail jail = null;
        try {
            jail = Jail.start(
                    bubblewrap,
                    launcher,
                    JailSpec.prepare(spec, context, StateDirectory.realPath(directory.guestFiles()), group),
                    directory,
                    pid -> cgroups.ifPresent(tree -> tree.move(pid, group.orElseThrow())));
            directory.announce(spec.placement().key(), jail.pid());
            return new Entry(jail, directory, spec, group, group.map(MemoryKills::new));
        } catch (RuntimeException e) {
            Optional.ofNullable(jail).ifPresent(Jail::stop);
            group.ifPresent(Cgroup::remove);
            throw e;
        }
    }

    @Override
    public Optional<Drift> drift(Machine machine, MachineSpec spec) {
        Entry entry = entries.get(machine.key());
        if (entry == null || !machine.running()) {
            return Optional.empty();
        }
        MachineSpec was = entry.spec();
        if (!was.mounts().equals(spec.mounts())) {
            return Optional.of(new Drift("its view of the workspace changed", true));
        }
        if (entry.jail().mountsAreStale()) {
            return Optional.of(new Drift("a mounted file or directory was replaced on the host", true));
        }
        if (was.network() != spec.network()) {
            // Only the step from no network to the host's can wait.
            boolean canWait = was.network() == Network.NONE && spec.network() == Network.BRIDGE;
            return Optional.of(new Drift("its network setting changed", !canWait));
        }
        return was.options().equals(spec.options())
                ? Optional.empty()
                : Optional.of(new Drift(
                        "its read-only paths changed",
                        !spec.options(LocalOptions.class)
                                .readOnlyPaths()
                                .containsAll(was.options(LocalOptions.class).readOnlyPaths())));
    }

    @Override
    public Machine replace(Machine old, MachineSpec spec) {
        return start(spec);
    }

    @Override
    public Machine resize(Machine machine, Limits limits) {
        Entry entry = Optional.ofNullable(entries.get(machine.key()))
                .orElseThrow(() -> new NotStartedException("The sandbox stopped just now. Try again.", null));
        entry.group().orElseThrow().setLimits(limits);
        return machine(machine.key(), entry);
    }

    @Override
    public void stop(String key) {
        Entry entry = entries.get(key);
        if (entry != null) {
            end(entry);
            stopped.add(key);
            entries.remove(key, entry);
        }
    }

    @Override
    public void remove(String key, boolean purge) {
        stop(key);
        stopped.remove(key);
    }

    /** Those that ended by themselves, or were ended by another process. */
    @Override
    public Set<String> untidy() {
        return keys(false);
    }

    @Override
    public void tidy(String key) {
        if (find(key).filter(Machine::running).isEmpty()) {
            stop(key);
        }
    }

    @Override
    public FileAccess accessFiles(MachineSpec spec, Path scratch) {
        return new LocalFiles(
                context.workspace().orElseThrow(), spec.placement(), PrivateFiles.createDirectories(scratch));
    }

    @Override
    public Optional<Spares> spares() {
        return Optional.of(new LocalSpares(this, context));
    }

    /** Files a spare under its conversation's key. Its directories have been renamed to those of the spec. */
    Machine reassign(String spareKey, MachineSpec spec, Map<Path, Path> renamed) {
        Entry spare = Optional.ofNullable(entries.get(spareKey))
                .orElseThrow(() -> new NotStartedException("A spare sandbox ended just now.", null));
        if (MountPoints.needRenaming(spec)) {
            JailSpec.mountPoints(spare.directory().guestFiles())
                    .rename(
                            spare.spec().placement().guestName(),
                            spec.placement().guestName());
        }
        if (!spec.limits().equals(spare.spec().limits())) {
            spare.group().orElseThrow().setLimits(spec.limits());
        }
        String key = spec.placement().key();
        spare.jail().onRenamed(renamed);
        spare.directory().announce(key, spare.jail().pid());
        var entry = new Entry(spare.jail(), spare.directory(), spec, spare.group(), spare.kills());
        entries.put(key, entry);
        entries.remove(spareKey);
        return machine(key, entry);
    }

    @Override
    public Limits capacity() {
        var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        return Limits.NONE.withCpus(system.getAvailableProcessors()).withMemoryBytes(system.getTotalMemorySize());
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        Entry entry = entries.get(machine.key());
        if (entry == null || !entry.jail().running()) {
            return elsewhere(machine.key())
                    .flatMap(other -> CgroupTree.sandboxGroup(other.pid()))
                    .map(Cgroup::measure);
        }
        return Optional.of(entry.group().map(Cgroup::measure).orElseGet(() -> ProcessUsage.measure(entry.jail())));
    }

    void close() {
        closed = true;
        entries.keySet().forEach(this::stop);
        launcher.close();
        cgroups.ifPresent(CgroupTree::close);
    }

    private static void end(Entry entry) {
        entry.jail().stop();
        entry.group().ifPresent(Cgroup::remove);
        entry.directory().close();
    }
}
