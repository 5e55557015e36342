package dev.mikan.internal.runtime;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * Runs work on a thread of its own. An interrupt closes any NIO channel that the interrupted thread is using, and those
 * channels are shared, so callers' threads never touch them.
 */
final class Detached {
    private Detached() {}

    static <T> CompletableFuture<T> start(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, Thread::startVirtualThread);
    }

    /** Does the work to its end, whatever happens to the calling thread. */
    static <T> T call(Supplier<T> work) {
        return join(start(work), () -> {});
    }

    static void run(Runnable work) {
        var unused = call(() -> {
            work.run();
            return true;
        });
    }

    /** Waits for the result. An interrupt runs {@code onInterrupt}; the wait goes on, and the thread stays interrupted. */
    static <T> T join(CompletableFuture<T> result, Runnable onInterrupt) {
        return join(result, onInterrupt, Long.MAX_VALUE).orElseThrow();
    }

    /** Like {@link #join(CompletableFuture, Runnable)}, with a time limit. */
    static <T> Optional<T> join(CompletableFuture<T> result, Runnable onInterrupt, long nanos) {
        long start = System.nanoTime();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return Optional.of(
                            nanos == Long.MAX_VALUE
                                    ? result.get()
                                    : result.get(nanos - (System.nanoTime() - start), TimeUnit.NANOSECONDS));
                } catch (InterruptedException e) {
                    interrupted = true;
                    onInterrupt.run();
                }
            }
        } catch (TimeoutException e) {
            return Optional.empty();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
