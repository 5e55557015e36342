package dev.mikan.app.e2b;

import dev.mikan.MikanException;
import dev.mikan.app.e2b.SandboxRecord.State;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Ends the sandboxes whose lifetime is over, finishes the kills that failed or were cut short, and keeps the other running
 * sandboxes from being stopped as idle. Each gets a thread of its own for that, so one that is stuck holds up no other.
 */
final class LifetimeTimer {
    private static final System.Logger LOG = System.getLogger(LifetimeTimer.class.getName());
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration MAX_PAUSE = Duration.ofSeconds(30);

    /** After a long outage, thousands may be due at once. */
    private static final int MAX_AT_ONCE = 32;

    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    private final E2bSandboxes sandboxes;
    private final Monitor monitor = new Monitor();
    private final Set<E2bSandbox> busy = new HashSet<>();

    /** The {@link System#nanoTime} at which each is next kept awake, or its end is tried again. */
    private final Map<E2bSandbox, Long> nextAwake = new ConcurrentHashMap<>();

    private final Map<E2bSandbox, Long> nextTry = new ConcurrentHashMap<>();
    private volatile boolean closed;

    LifetimeTimer(E2bSandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    void start() {
        Thread.startVirtualThread(() -> {
            while (!monitor.await(() -> closed, TICK.toNanos())) {
                tick();
            }
        });
    }

    private void tick() {
        long now = System.nanoTime();
        nextAwake
                .entrySet()
                .removeIf(entry ->
                        now - entry.getValue() >= 0 || entry.getKey().record().hasEnded());
        nextTry.values().removeIf(time -> now - time >= 0);
        for (E2bSandbox sandbox : sandboxes.all()) {
            SandboxRecord record = sandbox.record();
            if (record.hasEnded() || record.isOverdue()) {
                if (!nextTry.containsKey(sandbox)) {
                    start(sandbox, () -> end(sandbox));
                }
            } else if (record.state() == State.RUNNING && !nextAwake.containsKey(sandbox)) {
                start(sandbox, () -> keepAwake(sandbox));
            }
        }
    }

    private void start(E2bSandbox sandbox, Runnable work) {
        if (monitor.call(() -> !closed && busy.size() < MAX_AT_ONCE && busy.add(sandbox))) {
            Thread.startVirtualThread(() -> {
                try {
                    work.run();
                } finally {
                    monitor.change(() -> busy.remove(sandbox));
                }
            });
        }
    }

    private void end(E2bSandbox sandbox) {
        try {
            if (sandbox.endIfDue()) {
                sandboxes.forget(sandbox);
            }
        } catch (RuntimeException e) {
            nextTry.put(sandbox, System.nanoTime() + MAX_PAUSE.toNanos());
            LOG.log(
                    Level.WARNING,
                    "Could not end the E2B sandbox " + sandbox.record().conversation() + ", and will try again. "
                            + Text.reason(e));
        }
    }

    private void keepAwake(E2bSandbox sandbox) {
        long pause = MAX_PAUSE.toNanos();
        try {
            pause = Math.min(pause, sandbox.sandbox().config().idleTimeout().toNanos() / 3);
            sandbox.keepAwake();
        } catch (MikanException e) {
            // Its next request meets the same fault, and reports it.
        } finally {
            nextAwake.put(sandbox, System.nanoTime() + pause);
        }
    }

    void close() {
        monitor.change(() -> closed = true);
        var unused = monitor.await(busy::isEmpty, CLOSE_TIMEOUT.toNanos());
    }
}
