package dev.mikan.internal.guest.shell;

import dev.mikan.spi.ShellConnector;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;

/**
 * Gets a sandbox going again after a command or a job has stopped mikan's processes, as {@code kill -STOP -1} does.
 *
 * <p>A stopped shell looks like a slow one. So whenever an answer is 500 ms late, the connector's resumer is asked to
 * look, and again at doubling intervals of up to 8 s. That covers a ping, a request to stop and a shell that is opening.
 * A silent command is pinged once a second, because nothing else would show that its shell is stopped.
 *
 * <p>A command that is being ended gets one chance to handle TERM. If mikan's processes are found stopped at a later
 * look, it is probably stopping them in a loop, and is killed before they are resumed.
 *
 * <p>With a connector that has no resumer, there are no extra pings, and a wait is a plain wait.
 */
final class Watchdog {
    static final long LATE_NANOS = Duration.ofMillis(500).toNanos();
    private static final long MAX_INTERVAL_NANOS = Duration.ofSeconds(8).toNanos();

    private final Optional<ShellConnector.Resumer> resumer;
    private final ResumeAttempts attempts = new ResumeAttempts();

    Watchdog(ShellConnector connector) {
        this.resumer = connector.resumer();
    }

    boolean enabled() {
        return resumer.isPresent();
    }

    /** Like {@link CommandState#await(BooleanSupplier, long)}, for something that a running guest does promptly. */
    boolean await(CommandState state, BooleanSupplier answered, long timeoutNanos, OptionalInt sessionBeingEnded) {
        long start = System.nanoTime();
        for (long interval = LATE_NANOS; ; interval = Math.min(2 * interval, MAX_INTERVAL_NANOS)) {
            long left = timeoutNanos - (System.nanoTime() - start);
            if (state.await(answered, Math.min(interval, left))) {
                return true;
            }
            if (left <= interval || state.failure().isPresent()) {
                return false;
            }
            resume(interval == LATE_NANOS ? OptionalInt.empty() : sessionBeingEnded);
        }
    }

    /** Starts an attempt, and does not wait for it. */
    void resume(OptionalInt sessionToKill) {
        resumer.ifPresent(present -> attempts.start(present, sessionToKill));
    }
}
