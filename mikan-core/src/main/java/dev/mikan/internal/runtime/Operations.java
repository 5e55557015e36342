package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.internal.util.Monitor;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Runs each operation on a {@link Detached} thread, and knows which are in flight so that closing can cancel them. */
final class Operations {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(15);

    private final Monitor monitor = new Monitor();
    private final Set<StopSignal> running = new HashSet<>();
    private boolean closed;

    /** Starts work that ends early when {@code stop} is raised. */
    <T> CompletableFuture<T> start(StopSignal stop, Supplier<T> work) {
        // One step, so that an operation is either refused or seen by close().
        if (!monitor.call(() -> !closed && running.add(stop))) {
            throw new MikanException(Kind.UNAVAILABLE, "These sandboxes are closed. Open them again.");
        }
        return Detached.start(() -> {
            try {
                return work.get();
            } finally {
                monitor.change(() -> running.remove(stop));
            }
        });
    }

    /** Does the work and waits for it. An interrupt raises the signal that the work is given. */
    <T> T call(Function<StopSignal, T> work) {
        var stop = new StopSignal();
        return Detached.join(start(stop, () -> work.apply(stop)), () -> stop.raise(new Outcome.Cancelled()));
    }

    /** Like {@link #call}. */
    void run(Consumer<StopSignal> work) {
        var unused = call(stop -> {
            work.accept(stop);
            return true;
        });
    }

    /** Refuses new operations, cancels those in flight, and waits for them. */
    void close() {
        List<StopSignal> inFlight = monitor.call(() -> {
            closed = true;
            return List.copyOf(running);
        });
        inFlight.forEach(stop -> stop.raise(new Outcome.Cancelled()));
        var unused = monitor.await(running::isEmpty, CLOSE_TIMEOUT.toNanos());
    }
}
