package dev.mikan.gateway.http;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory that one sandbox's connections hold.
 *
 * <p>While there is plenty, a connection reads far ahead, which is fast. Once the sandbox or the whole process holds too
 * much, the budget is tight: each connection then reads a little, and only after it has passed on what it had. Nothing
 * is lost by that, and a connection whose ends keep up still moves. A sandbox that holds twice its share all the same is
 * refused what is optional: very large headers, and more than a few streams on a connection.
 */
final class BufferBudget {
    private static final long SANDBOX_BYTES = 12 << 20;
    private static final long PROCESS_BYTES = 32 << 20;

    private final AtomicLong sandbox = new AtomicLong();
    private final AtomicLong process;

    BufferBudget(AtomicLong process) {
        this.process = process;
    }

    /** A negative number gives memory back. */
    void add(long bytes) {
        sandbox.addAndGet(bytes);
        process.addAndGet(bytes);
    }

    boolean isTight() {
        return sandbox.get() > SANDBOX_BYTES || process.get() > PROCESS_BYTES;
    }

    boolean isExhausted() {
        return sandbox.get() > 2 * SANDBOX_BYTES;
    }
}
