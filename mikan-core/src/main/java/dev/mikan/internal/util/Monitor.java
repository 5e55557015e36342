package dev.mikan.internal.util;

import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Guards state that threads wait on. It is reentrant, and unlike {@code synchronized} on Java 21 it frees a waiting
 * virtual thread's carrier. An interrupt does not end a wait, and the thread stays interrupted.
 */
public final class Monitor {
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();

    /** Changes the state, and wakes the waiting threads. */
    public void change(Runnable update) {
        lock.lock();
        try {
            update.run();
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    /** Wakes the waiting threads, so that they check their conditions again. */
    public void wake() {
        change(() -> {});
    }

    /** Runs under the lock, and wakes no thread. */
    public <T> T call(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    public void await(BooleanSupplier condition) {
        var unused = await(condition, Long.MAX_VALUE);
    }

    /** Like {@link #await(BooleanSupplier, long)}, except that an interrupt ends the wait. The thread stays interrupted. */
    public boolean awaitUnlessInterrupted(BooleanSupplier condition, long nanos) {
        return await(condition, nanos, true);
    }

    /** Waits for the condition or the timeout, and returns whether it holds. Long.MAX_VALUE sets no timer. */
    public boolean await(BooleanSupplier condition, long nanos) {
        return await(condition, nanos, false);
    }

    private boolean await(BooleanSupplier condition, long nanos, boolean interruptible) {
        long start = System.nanoTime();
        boolean interrupted = false;
        lock.lock();
        try {
            while (!condition.getAsBoolean()) {
                long left = nanos - (System.nanoTime() - start);
                if (left <= 0 || (interrupted && interruptible)) {
                    return false;
                }
                try {
                    if (nanos == Long.MAX_VALUE) {
                        changed.await();
                    } else {
                        var unused = changed.awaitNanos(left);
                    }
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
            return true;
        } finally {
            lock.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
