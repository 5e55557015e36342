package dev.mikan.tools;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Keeps one sandbox's pictures from holding up the others. Two are decoded at a time, which bounds the memory, and never
 * two of one sandbox. Each gets a platform thread, because a virtual thread that computes does not make way for others.
 */
final class DecodingLimiter {
    private static final int AT_ONCE = 2;
    private static final Lock LOCK = new ReentrantLock(true);
    private static final Condition TURN_ENDED = LOCK.newCondition();
    private static final Set<String> DECODING = new HashSet<>();

    private DecodingLimiter() {}

    /** Waits for a turn, and then for the work. An interrupt is passed on to the work. */
    static ToolResult run(String sandboxKey, Callable<ToolResult> work) throws IOException {
        var task = new FutureTask<>(work);
        try {
            take(sandboxKey);
            Thread.ofPlatform().daemon().name("mikan-picture").start(() -> {
                task.run();
                release(sandboxKey);
            });
            return task.get();
        } catch (InterruptedException e) {
            task.cancel(true);
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the call was cancelled");
        } catch (ExecutionException e) {
            if (e.getCause() instanceof RuntimeException failure) {
                throw failure;
            }
            throw new IOException("a picture could not be decoded", e);
        }
    }

    private static void take(String sandboxKey) throws InterruptedException {
        LOCK.lock();
        try {
            while (DECODING.size() >= AT_ONCE || !DECODING.add(sandboxKey)) {
                TURN_ENDED.await();
            }
        } finally {
            LOCK.unlock();
        }
    }

    private static void release(String sandboxKey) {
        LOCK.lock();
        try {
            DECODING.remove(sandboxKey);
            TURN_ENDED.signalAll();
        } finally {
            LOCK.unlock();
        }
    }
}
