package dev.mikan.internal.runtime;

import dev.mikan.Event;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Sweeps in the background, four times per idle timeout and at least twice a minute. */
final class Sweeper implements AutoCloseable {
    private static final Duration TICK = Duration.ofMillis(250);
    private static final Duration LONGEST_PERIOD = Duration.ofSeconds(30);

    private final CompletableFuture<Boolean> closing = new CompletableFuture<>();
    private final CompletableFuture<Boolean> finished;

    Sweeper(Runnable sweep, Supplier<Settings> settings, Consumer<Event> events) {
        this.finished = Detached.start(() -> {
            String lastFault = "";
            for (long last = System.nanoTime();
                    Detached.join(closing, () -> {}, TICK.toNanos()).isEmpty(); ) {
                long period = Math.min(
                        TimeUnit.NANOSECONDS.convert(settings.get().idleTimeout()) / 4, LONGEST_PERIOD.toNanos());
                if (System.nanoTime() - last >= period) {
                    String fault = attempt(sweep);
                    // An engine that is down for an hour is worth one warning.
                    if (!fault.isEmpty() && !fault.equals(lastFault)) {
                        events.accept(new Event.Warning("Could not look for idle sandboxes. " + fault));
                    }
                    lastFault = fault;
                    last = System.nanoTime();
                }
            }
            return true;
        });
    }

    private static String attempt(Runnable sweep) {
        try {
            sweep.run();
            return "";
        } catch (RuntimeException e) {
            return Text.reason(e);
        }
    }

    /** Gives a sweep in progress a moment to finish. One that is cut short is finished by the next. */
    @Override
    public void close() {
        closing.complete(true);
        var unused = Detached.join(finished, () -> {}, Duration.ofSeconds(10).toNanos());
    }
}
