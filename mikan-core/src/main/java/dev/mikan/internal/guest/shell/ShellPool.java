package dev.mikan.internal.guest.shell;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The open shells of one sandbox: one for each running command, and a few in reserve. A shell is in one of four states:
 *
 * <pre>
 * OPENING   -&gt; READY      the guest has started supervisor.sh and is waiting for a command
 * READY     -&gt; BUSY       a command takes the shell
 * BUSY      -&gt; RECYCLING  the command has ended, and the guest is asked to prepare for the next
 * RECYCLING -&gt; READY      no process holds the last command's stdout or stderr any more
 * any state -&gt; removed    it fails, is trimmed, or the pool is reset
 * </pre>
 *
 * <p><b>Choosing.</b> A command takes the oldest READY shell, so that shells opened for a burst go unused and can be
 * trimmed. If no command has ended in the last 20 ms, the shell is {@link Shell#isAlive checked} first: a failed
 * check can be retried safely, but a command that was sent to a dead shell cannot.
 *
 * <p><b>Opening.</b> There is no upper limit. A command that finds no READY shell waits, and opens one unless enough
 * are expected for all who wait. Expected are those that are OPENING, or have been RECYCLING for less than 50 ms. If an
 * attempt to open fails, every command that is waiting fails with its error.
 *
 * <p><b>Reserve.</b> From the second command on, one that takes the last READY shell opens another unless one is
 * expected. When more than 32 commands in a row have taken the last, two must be expected.
 *
 * <p><b>Trimming.</b> A shell is closed after 2 s of RECYCLING, which means that a background child holds its pipes;
 * the child lives on. READY shells beyond the oldest two are closed after 2 s without a command.
 *
 * <p><b>Stopped shells</b>, after a {@code kill -STOP -1}, stay in the pool. The {@link Watchdog} resumes them.
 *
 * <p><b>Losing.</b> A shell that ends by itself may mean that the sandbox has stopped, so {@link #connected()} is false
 * from then until {@link #reset()}. A reset closes the idle shells at once, and the BUSY ones when their commands end.
 */
public final class ShellPool implements Runner {
    /** With two, one shell prepares for its next command while the other runs one. */
    private static final int MAX_IDLE = 2;

    /** Two shells cannot keep up with back-to-back commands. Opening a third takes about as long as this many. */
    private static final int COMMANDS_BEFORE_THIRD_SHELL = 32;

    /** A shell that takes longer than this to recycle is probably held by a background child. */
    private static final long RECYCLE_NANOS = Duration.ofMillis(50).toNanos();

    private static final long CHECK_AFTER_NANOS = Duration.ofMillis(20).toNanos();

    private static final Duration TRIM_AFTER = Duration.ofSeconds(2);

    private enum State {
        OPENING,
        READY,
        BUSY,
        RECYCLING
    }

    private record Slot(State state, long since) {
        Slot(State state) {
            this(state, System.nanoTime());
        }

        long age() {
            return System.nanoTime() - since;
        }
    }

    private final ShellConnector connector;
    private final Watchdog watchdog;
    private final Monitor monitor = new Monitor();

    /** The shells opened since the last reset, oldest first. */
    private final Map<Shell, Slot> shells = new LinkedHashMap<>();

    /** The shells that run a command, those from before the last reset included. */
    private final Set<Shell> running = new HashSet<>();

    private final Shell.Owner owner = new Shell.Owner() {
        @Override
        public void onReady(Shell shell) {
            monitor.change(() -> shells.replace(shell, new Slot(State.READY)));
        }

        @Override
        public void onLost(Shell shell) {
            monitor.change(() -> {
                // One that never opened is reported, and removed, by the thread that opens it.
                Slot slot = shells.get(shell);
                if (slot != null && slot.state() != State.OPENING) {
                    shells.remove(shell);
                    shellLost = true;
                }
            });
        }
    };

    private int waiters;

    /** How many commands in a row have taken the last shell that was ready. */
    private long lastShellStreak;

    private boolean shellLost;
    private boolean usedBefore;
    private boolean trimming;
    private boolean closed;
    private long openFailures;
    private @Nullable RuntimeException lastOpenFailure;
    private volatile long lastCommandEnd;

    public ShellPool(ShellConnector connector) {
        this.connector = connector;
        this.watchdog = new Watchdog(connector);
    }

    @Override
    public Outcome run(Invocation invocation) {
        return run(invocation, this::succeeds);
    }

    private Outcome run(Invocation invocation, Predicate<String> onAnotherShell) {
        Shell shell = acquire(invocation.stop()).orElse(null);
        if (shell == null) {
            return invocation.stop().reason().orElseThrow();
        }
        CommandState state = shell.state();
        try {
            return new CommandExecution(shell, invocation, connector, watchdog).run(onAnotherShell);
        } finally {
            state.sendOutputTo(null);
            release(shell, state.ended() && state.failure().isEmpty());
        }
    }

    private boolean succeeds(String script) {
        var invocation = new Invocation(
                script,
                "/",
                Map.of(),
                Optional.empty(),
                Optional.of(Duration.ofSeconds(10)),
                (stream, bytes, offset, length) -> {},
                new StopSignal());
        try {
            return run(invocation, again -> false).equals(new Outcome.Exited(0));
        } catch (MikanException e) {
            return false;
        }
    }

    @Override
    public void warm() {
        monitor.change(() -> {
            if (count(State.OPENING) == shells.size()) {
                var unused = awaitReady(new StopSignal());
            }
        });
    }

    @Override
    public boolean connected() {
        return monitor.call(() -> !shellLost && count(State.OPENING) < shells.size());
    }

    @Override
    public Optional<ShellConnector> connector() {
        return Optional.of(connector);
    }

    @Override
    public void reset() {
        var idle = new ArrayList<Shell>();
        monitor.change(() -> {
            idle.addAll(shells.keySet());
            idle.removeAll(running);
            shells.clear();
            usedBefore = false;
            shellLost = false;
        });
        idle.forEach(Shell::close);
    }

    @Override
    public void takeOver(Runner other) {
        try (other) {
            if (other instanceof ShellPool pool) {
                for (Shell shell : pool.giveUpReady()) {
                    shell.moveTo(owner, watchdog);
                    monitor.change(() -> shells.put(shell, new Slot(State.READY)));
                }
            }
        }
    }

    private List<Shell> giveUpReady() {
        return monitor.call(() -> {
            List<Shell> ready = shells.entrySet().stream()
                    .filter(entry -> entry.getValue().state() == State.READY)
                    .map(Map.Entry::getKey)
                    .toList();
            ready.forEach(shells::remove);
            return ready;
        });
    }

    @Override
    public void close() {
        var busy = new ArrayList<Shell>();
        monitor.change(() -> {
            closed = true;
            busy.addAll(running);
        });
        reset();
        busy.forEach(Shell::close);
    }

    /** A shell that is known to be alive, unless the signal was raised first. */
    private Optional<Shell> acquire(StopSignal stop) {
        Optional<Shell> shell = monitor.call(() -> {
            Optional<Shell> ready = awaitReady(stop);
            ready.ifPresent(this::markBusy);
            return ready;
        });
        shell.ifPresent(this::checkAlive);
        return shell;
    }

    private void markBusy(Shell shell) {
        shells.put(shell, new Slot(State.BUSY));
        running.add(shell);
        startTrimming();
        lastShellStreak = count(State.READY) == 0 ? lastShellStreak + 1 : 0;
        // A process that runs a single command has no use for a second shell.
        if (usedBefore
                && lastShellStreak > 0
                && expectedSoon() < (lastShellStreak > COMMANDS_BEFORE_THIRD_SHELL ? 2 : 1)) {
            open();
        }
        usedBefore = true;
    }

    private void checkAlive(Shell shell) {
        if (System.nanoTime() - lastCommandEnd > CHECK_AFTER_NANOS && !shell.isAlive()) {
            release(shell, false);
            throw new NotStartedException(
                    "Could not reach the sandbox: " + shell.state().failure().orElseThrow() + ". Check that it runs.",
                    null);
        }
    }

    private Optional<Shell> awaitReady(StopSignal stop) {
        long openFailuresBefore = openFailures;
        waiters++;
        try {
            while (stop.reason().isEmpty()) {
                if (closed) {
                    throw new MikanException(
                            MikanException.Kind.UNAVAILABLE, "mikan is shutting down. Try again later.");
                }
                for (Map.Entry<Shell, Slot> entry : shells.entrySet()) {
                    if (entry.getValue().state() == State.READY) {
                        return Optional.of(entry.getKey());
                    }
                }
                if (openFailures != openFailuresBefore) {
                    throw requireNonNull(lastOpenFailure);
                }
                if (expectedSoon() < waiters) {
                    open();
                }
                var unused = monitor.await(
                        () -> count(State.READY) > 0 || openFailures != openFailuresBefore || closed,
                        RECYCLE_NANOS / 2);
            }
            return Optional.empty();
        } finally {
            waiters--;
        }
    }

    private void release(Shell shell, boolean reusable) {
        boolean keep = monitor.call(() -> {
            running.remove(shell);
            startTrimming();
            if (!reusable) {
                shells.remove(shell);
            }
            return shells.replace(shell, new Slot(State.RECYCLING)) != null;
        });
        if (keep) {
            lastCommandEnd = System.nanoTime();
            shell.recycle();
        } else {
            shell.close();
        }
    }

    private void open() {
        var shell = new Shell(owner, watchdog);
        shells.put(shell, new Slot(State.OPENING));
        Thread.startVirtualThread(() -> {
            try {
                shell.connect(connector);
            } catch (RuntimeException | Error e) {
                shell.close();
                monitor.change(() -> {
                    if (shells.remove(shell) != null) {
                        lastOpenFailure = e instanceof RuntimeException known
                                ? known
                                : new MikanException(
                                        MikanException.Kind.UNAVAILABLE,
                                        "Could not open a shell in the sandbox: " + Text.clause(e.toString())
                                                + ". Try again.",
                                        e);
                        openFailures++;
                    }
                });
            }
        });
        startTrimming();
    }

    private void startTrimming() {
        if (!trimming) {
            trimming = true;
            Thread.startVirtualThread(this::trim);
        }
    }

    /** Once a second, while there may be any: closes surplus shells, and has silent commands and late OPENING shells checked. */
    private void trim() {
        for (boolean more = true; more; ) {
            LockSupport.parkNanos(TRIM_AFTER.toNanos() / 2);
            var surplus = new ArrayList<Shell>();
            more = monitor.call(() -> {
                int ready = 0;
                for (Map.Entry<Shell, Slot> entry : shells.entrySet()) {
                    Slot slot = entry.getValue();
                    boolean unwanted =
                            slot.state() == State.RECYCLING || (slot.state() == State.READY && ++ready > MAX_IDLE);
                    if (unwanted && slot.age() > TRIM_AFTER.toNanos()) {
                        surplus.add(entry.getKey());
                    }
                }
                surplus.forEach(shells::remove);
                // While commands keep ending, nothing is stopped: the engine is only slow, and a look would slow it
                // more.
                if (System.nanoTime() - lastCommandEnd > Watchdog.LATE_NANOS
                        && shells.values().stream()
                                .anyMatch(slot -> slot.state() == State.OPENING && slot.age() > Watchdog.LATE_NANOS)) {
                    watchdog.resume(OptionalInt.empty());
                }
                boolean watching = watchdog.enabled() && !running.isEmpty();
                if (watching) {
                    running.forEach(shell -> shell.state().requestCheck());
                }
                trimming = watching || shells.size() > MAX_IDLE || count(State.RECYCLING) + count(State.OPENING) > 0;
                return trimming;
            });
            surplus.forEach(Shell::close);
        }
    }

    /** How many shells should be ready soon. */
    private int expectedSoon() {
        int count = 0;
        for (Slot slot : shells.values()) {
            if (slot.state() == State.OPENING || (slot.state() == State.RECYCLING && slot.age() < RECYCLE_NANOS)) {
                count++;
            }
        }
        return count;
    }

    private int count(State state) {
        int count = 0;
        for (Slot slot : shells.values()) {
            count += slot.state() == state ? 1 : 0;
        }
        return count;
    }
}
