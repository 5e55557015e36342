package dev.mikan.internal.runtime;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Runs work for many conversations, a few at a time. Slow work gives up its turn and goes on, so it holds up no other. */
final class Throttle {
    private static final Duration TURN = Duration.ofSeconds(1);

    private final Semaphore turns;

    Throttle(int atOnce) {
        this.turns = new Semaphore(atOnce, true);
    }

    <T> CompletableFuture<T> start(Supplier<T> work) {
        return Detached.start(() -> {
            turns.acquireUninterruptibly();
            var turn = new CompletableFuture<Boolean>();
            var unused = turn.completeOnTimeout(true, TURN.toNanos(), TimeUnit.NANOSECONDS)
                    .thenRun(turns::release);
            try {
                return work.get();
            } finally {
                turn.complete(true);
            }
        });
    }
}
