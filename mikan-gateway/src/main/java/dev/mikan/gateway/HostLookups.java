package dev.mikan.gateway;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/**
 * Runs one sandbox's blocking lookups off its event loop, a few at a time. Each sandbox has its own few, so slow names
 * delay only the sandbox that asked for them. Use it only on the event loop.
 */
final class HostLookups {
    static final int MAX_AT_ONCE = 8;

    private final FairExecutor executor;
    private final Executor threads;
    private final Map<Promise<?>, Runnable> waiting = new LinkedHashMap<>();
    private int running;

    HostLookups(FairExecutor executor, Executor threads) {
        this.executor = executor;
        this.threads = threads;
    }

    /** A lookup that is cancelled while it waits is never made. */
    <T> Future<T> submit(Callable<T> lookup) {
        EventLoop loop = executor.loop();
        Promise<T> result = loop.newPromise();
        waiting.put(result, () -> run(lookup, result));
        result.addListener(done -> waiting.remove(result));
        startNext();
        return result;
    }

    private void startNext() {
        while (running < MAX_AT_ONCE && !waiting.isEmpty()) {
            Promise<?> next = waiting.keySet().iterator().next();
            try {
                threads.execute(waiting.remove(next));
                running++;
            } catch (RejectedExecutionException closed) {
                next.tryFailure(closed);
            }
        }
    }

    private <T> void run(Callable<T> lookup, Promise<T> result) {
        try {
            T found = lookup.call();
            executor.execute(() -> result.trySuccess(found));
        } catch (Exception e) {
            executor.execute(() -> result.tryFailure(e));
        } finally {
            executor.execute(() -> {
                running--;
                startNext();
            });
        }
    }
}
