package dev.mikan.backends.local;

import java.nio.channels.Channel;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** The sandboxes of this process. Other mikan processes have their own, on the same files. */
final class LocalMachines implements Machines {
    /**
     * The same for every sandbox. The lifecycle keeps one record of a conversation's run, which all processes share, and
     * would rewrite it whenever they took turns. No limits hang on it here, and {@link #drift} watches the mounts.
     */
    private static final String RUN = "local";

    /** {@code run} names its runtime directory, and {@code inUse} tells other processes to leave that alone. */
    private record Entry(Jail jail, String run, Locks.Held inUse, MachineSpec spec) {}

    private final Bubblewrap bubblewrap;
    private final BackendContext context;
    private final Path runtimes;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    private final AtomicBoolean tidied = new AtomicBoolean();
    private volatile boolean closed;

    LocalMachines(Bubblewrap bubblewrap, BackendContext context) {
        this.bubblewrap = bubblewrap;
        this.context = context;
        this.runtimes = context.stateDirectory().resolve("local");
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

    private Jail jail(String key) throws IOException {
        return Optional.ofNullable(entries.get(key)).orElseThrow(Jail::gone).jail();
    }

    @Override
    public Optional<Machine> find(String key) {
        return Optional.ofNullable(entries.get(key)).map(LocalMachines::describe);
    }

    @Override
    public List<Machine> list() {
        return entries.values().stream().map(LocalMachines::describe).toList();
    }

    private static Machine describe(Entry entry) {
        String key = entry.spec().placement().key();
        return new Machine(key, key, entry.jail().running(), RUN, Limits.NONE);
    }

    @Override
    public Machine start(MachineSpec spec) {
        if (!tidied.getAndSet(true)) {
            clearAbandoned();
        }
        String run = Hex.random(8);
        Locks.Held inUse = context.locks().exclusive(lockName(run));
        Entry entry;
        try {
            Path runtime = StateDirectory.realPath(PrivateFiles.createDirectories(runtimes.resolve(run)));
            entry = new Entry(
                    Jail.start(bubblewrap, Blueprint.prepare(spec, context, runtime), runtime), run, inUse, spec);
        } catch (RuntimeException e) {
            release(run, inUse);
            throw e;
        }
        Optional.ofNullable(entries.put(spec.placement().key(), entry)).ifPresent(this::end);
        if (closed) {
            end(entry);
        }
        return describe(entry);
    }

    /** Deletes the runtime directories of processes that were killed. */
    private void clearAbandoned() {
        for (Path runtime : PrivateFiles.entries(runtimes)) {
            String run = runtime.getFileName().toString();
            context.locks().tryExclusive(lockName(run), Duration.ZERO).ifPresent(held -> release(run, held));
        }
    }

    private static String lockName(String run) {
        return "local:" + run;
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
            return Optional.of(new Drift("its network setting changed", spec.network() == Network.NONE));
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
        Optional.ofNullable(entries.get(key)).ifPresent(this::end);
    }

    @Override
    public void remove(String key, boolean purge) {
        Optional.ofNullable(entries.remove(key)).ifPresent(this::end);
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
        entries.values().forEach(this::end);
    }

    private void end(Entry entry) {
        entry.jail().stop();
        release(entry.run(), entry.inUse());
    }

    private void release(String run, Locks.Held inUse) {
        try (inUse) {
            PrivateFiles.delete(runtimes.resolve(run));
        } catch (MikanException e) {
            // A shell that was opening made its pipes just now. The next process clears them.
        }
    }
}
