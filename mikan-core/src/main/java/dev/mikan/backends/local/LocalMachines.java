package dev.mikan.backends.local;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Drift;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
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

/** The sandboxes of this process. Other mikan processes have their own, on the same files. */
final class LocalMachines implements Machines {
    /**
     * The id of every run. All processes share one record of a conversation's run, so with ids of their own they would
     * keep overwriting it. That is safe because {@code local} has no limits, and {@link #drift} checks the mounts itself.
     */
    private static final String RUN = "local";

    private static final Duration START_PAUSE = Duration.ofMillis(500);

    private record Entry(Jail jail, RuntimeDirectories.Directory directory, MachineSpec spec) {}

    private final Bubblewrap bubblewrap;
    private final BackendContext context;
    private final RuntimeDirectories directories;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();

    /** All that is kept of a sandbox that was stopped, so that its status is not "absent". */
    private final Set<String> stopped = ConcurrentHashMap.newKeySet();

    private final AtomicBoolean tidied = new AtomicBoolean();
    private volatile boolean closed;

    LocalMachines(Bubblewrap bubblewrap, BackendContext context) {
        this.bubblewrap = bubblewrap;
        this.context = context;
        this.directories = new RuntimeDirectories(context.stateDirectory(), context.locks());
    }

    /** Reaches whichever sandbox the conversation has at the time. */
    ShellConnector connector(String key) {
        return new ShellConnector() {
            @Override
            public Channel open(Receiver receiver) throws IOException {
                return jail(key).openShell(receiver);
            }

            @Override
            public Optional<Resumer> resumer() {
                return Optional.of(sessionToKill -> StoppedProcesses.resume(jail(key), sessionToKill));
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
                return LocalRelay.open(context.stateDirectory(), entry.jail(), receiver);
            }

            @Override
            public boolean isInSharedGuest() {
                return false;
            }
        };
    }

    /** Of several, it takes the first. One on the host's network needs no way of its own. */
    Optional<RelayConnector> portsElsewhere(String key) {
        return directories.pidsOfOthers(key, ownDirectories()).stream()
                .filter(LocalRelay::hasOwnNetwork)
                .findFirst()
                .map(pid -> receiver -> LocalRelay.openForPorts(context.stateDirectory(), pid, receiver));
    }

    private Jail jail(String key) throws IOException {
        return Optional.ofNullable(entries.get(key)).orElseThrow(Jail::gone).jail();
    }

    @Override
    public Optional<Machine> find(String key) {
        Entry entry = entries.get(key);
        return entry == null && !stopped.contains(key)
                ? Optional.empty()
                : Optional.of(machine(key, entry != null && entry.jail().running()));
    }

    @Override
    public List<Machine> list() {
        return Stream.concat(entries.keySet().stream(), stopped.stream())
                .distinct()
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
                .collect(Collectors.toSet());
    }

    private static Machine machine(String key, boolean running) {
        return new Machine(key, key, running, RUN, Limits.NONE);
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
        Jail jail = null;
        try {
            Path runtime = StateDirectory.realPath(directory.path());
            jail = Jail.start(bubblewrap, JailSpec.prepare(spec, context, runtime), runtime);
            directory.announce(key, jail.pid());
        } catch (RuntimeException e) {
            Optional.ofNullable(jail).ifPresent(Jail::stop);
            directory.close();
            throw e;
        }
        Optional.ofNullable(entries.put(key, new Entry(jail, directory, spec))).ifPresent(LocalMachines::end);
        stopped.remove(key);
        if (closed) {
            stop(key);
        }
        return machine(key, jail.running());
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
        throw new MikanException(
                MikanException.Kind.UNSUPPORTED, "local has no CPU or memory limits. They need image: or kubernetes:.");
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
    public Limits capacity() {
        return Limits.NONE;
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        return Optional.ofNullable(entries.get(machine.key()))
                .map(Entry::jail)
                .filter(Jail::running)
                .map(ProcessUsage::measure);
    }

    void close() {
        closed = true;
        entries.keySet().forEach(this::stop);
    }

    private static void end(Entry entry) {
        entry.jail().stop();
        entry.directory().close();
    }
}
