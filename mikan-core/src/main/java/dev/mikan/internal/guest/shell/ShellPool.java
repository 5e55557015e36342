package dev.mikan.internal.guest.shell;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.internal.guest.shell.Round.Mark;
import dev.mikan.internal.util.Monitor;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A sandbox's open shells: one for each running command, and a spare or two. */
public final class ShellPool implements Runner {
    /** With two, one makes its next command's processes while the other runs. */
    private static final int KEPT_IDLE = 2;

    /** Commands that come back to back outrun two shells. A third costs about this many commands to open. */
    private static final int STREAK = 32;

    /** A shell that takes longer than this to come back is probably held by a background child. */
    private static final long RETURN_NANOS = Duration.ofMillis(50).toNanos();

    /** After this much silence a shell is tested before use, since a command sent to a dead one can only be lost. */
    private static final long TRUST_NANOS = Duration.ofMillis(20).toNanos();

    private static final Duration TRIM_AFTER = Duration.ofSeconds(2);

    private enum State {
        OPENING,
        READY,
        BUSY,
        RETURNING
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
                    inDoubt = true;
                }
            });
        }
    };

    private int waiters;

    /** How many commands in a row have taken the last shell that was ready. */
    private long drained;

    private boolean inDoubt;
    private boolean usedBefore;
    private boolean trimming;
    private boolean closed;
    private long failures;
    private @Nullable RuntimeException lastFailure;
    private volatile long lastHeard;

    public ShellPool(ShellConnector connector) {
        this.connector = connector;
    }

    @Override
    public Outcome run(Invocation invocation) {
        return run(invocation, this::succeeds);
    }

    private Outcome run(Invocation invocation, Predicate<String> elsewhere) {
        Shell shell = take(invocation.stop()).orElse(null);
        if (shell == null) {
            return invocation.stop().reason().orElseThrow();
        }
        Round round = shell.round();
        try {
            return new ShellRun(shell, invocation, connector).run(elsewhere);
        } finally {
            round.sendOutputTo(null);
            giveBack(shell, round.ended() && round.fault().isEmpty());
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
        return monitor.call(() -> !inDoubt && count(State.OPENING) < shells.size());
    }

    @Override
    public void reset() {
        var idle = new ArrayList<Shell>();
        monitor.change(() -> {
            idle.addAll(shells.keySet());
            idle.removeAll(running);
            shells.clear();
            usedBefore = false;
            inDoubt = false;
        });
        idle.forEach(Shell::close);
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
    private Optional<Shell> take(StopSignal stop) {
        Optional<Shell> shell = monitor.call(() -> {
            Optional<Shell> ready = awaitReady(stop);
            ready.ifPresent(this::occupy);
            return ready;
        });
        shell.ifPresent(this::checkAlive);
        return shell;
    }

    private void occupy(Shell shell) {
        shells.put(shell, new Slot(State.BUSY));
        running.add(shell);
        drained = count(State.READY) == 0 ? drained + 1 : 0;
        // A process that runs a single command has no use for a spare.
        if (usedBefore && drained > 0 && coming() < (drained > STREAK ? 2 : 1)) {
            open();
        }
        usedBefore = true;
    }

    private void checkAlive(Shell shell) {
        if (System.nanoTime() - lastHeard > TRUST_NANOS && !shell.ask("ping", Mark.PONG)) {
            giveBack(shell, false);
            throw new NotStartedException(
                    "Could not reach the sandbox: " + shell.round().fault().orElseThrow() + ". Check that it runs.",
                    null);
        }
    }

    private Optional<Shell> awaitReady(StopSignal stop) {
        long failuresBefore = failures;
        waiters++;
        try {
            while (stop.reason().isEmpty()) {
                if (closed) {
                    throw new MikanException(
                            MikanException.Kind.UNAVAILABLE, "mikan is shutting down. Try again later.");
                }
                // The oldest, so that the shells opened for a burst go unused and are trimmed.
                for (Map.Entry<Shell, Slot> entry : shells.entrySet()) {
                    if (entry.getValue().state() == State.READY) {
                        return Optional.of(entry.getKey());
                    }
                }
                if (failures != failuresBefore) {
                    throw requireNonNull(lastFailure);
                }
                if (coming() < waiters) {
                    open();
                }
                var unused = monitor.await(
                        () -> count(State.READY) > 0 || failures != failuresBefore || closed, RETURN_NANOS / 2);
            }
            return Optional.empty();
        } finally {
            waiters--;
        }
    }

    private void giveBack(Shell shell, boolean sound) {
        boolean keep = monitor.call(() -> {
            running.remove(shell);
            startTrimming();
            if (!sound) {
                shells.remove(shell);
            }
            return shells.replace(shell, new Slot(State.RETURNING)) != null;
        });
        if (keep) {
            lastHeard = System.nanoTime();
            shell.recycle();
        } else {
            shell.close();
        }
    }

    private void open() {
        var shell = new Shell(owner);
        shells.put(shell, new Slot(State.OPENING));
        Thread.startVirtualThread(() -> {
            try {
                shell.connect(connector);
            } catch (RuntimeException e) {
                monitor.change(() -> {
                    if (shells.remove(shell) != null) {
                        lastFailure = e;
                        failures++;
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

    /** Closes held shells and spares beyond {@link #KEPT_IDLE}, for as long as there may be any. */
    private void trim() {
        for (boolean more = true; more; ) {
            LockSupport.parkNanos(TRIM_AFTER.toNanos() / 2);
            var surplus = new ArrayList<Shell>();
            more = monitor.call(() -> {
                int ready = 0;
                for (Map.Entry<Shell, Slot> entry : shells.entrySet()) {
                    Slot slot = entry.getValue();
                    boolean unwanted =
                            slot.state() == State.RETURNING || (slot.state() == State.READY && ++ready > KEPT_IDLE);
                    if (unwanted && slot.age() > TRIM_AFTER.toNanos()) {
                        surplus.add(entry.getKey());
                    }
                }
                surplus.forEach(shells::remove);
                trimming = shells.size() > KEPT_IDLE || count(State.RETURNING) > 0;
                return trimming;
            });
            surplus.forEach(Shell::close);
        }
    }

    /** How many shells should be ready soon. */
    private int coming() {
        int count = 0;
        for (Slot slot : shells.values()) {
            if (slot.state() == State.OPENING || (slot.state() == State.RETURNING && slot.age() < RETURN_NANOS)) {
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
