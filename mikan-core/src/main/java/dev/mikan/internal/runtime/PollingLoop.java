package dev.mikan.internal.runtime;

import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Repeats a look at something that lasts, on a thread of its own, so that a stuck one holds up no other. */
final class PollingLoop {
    static final Duration PERIOD = Duration.ofMillis(500);

    private PollingLoop() {}

    /** Calls {@code round} until it returns false. A failure is warned of once, and the watch goes on. */
    static void start(String what, Events events, BooleanSupplier round) {
        Thread.startVirtualThread(() -> {
            String lastFault = "";
            for (boolean more = true; more; ) {
                LockSupport.parkNanos(PERIOD.toNanos());
                try {
                    more = round.getAsBoolean();
                    lastFault = "";
                } catch (RuntimeException e) {
                    if (!lastFault.equals(Text.reason(e))) {
                        lastFault = Text.reason(e);
                        events.warn("Could not look after " + what + ". " + lastFault);
                    }
                }
            }
        });
    }
}
