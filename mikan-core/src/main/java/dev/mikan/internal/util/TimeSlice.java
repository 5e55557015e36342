package dev.mikan.internal.util;

import java.time.Duration;

/**
 * For a virtual thread that reads a guest. The JVM never preempts one, so a guest that always has more to send would keep a
 * carrier from all the others.
 */
public final class TimeSlice {
    private static final long NANOS = Duration.ofMillis(2).toNanos();

    private long used;

    /** Call it after each piece of work. It lets other threads run whenever the pieces have added up to a slice. */
    @SuppressWarnings("ThreadPriorityCheck") // For a virtual thread, yielding is no mere hint.
    public void countSince(long start) {
        used += System.nanoTime() - start;
        if (used > NANOS) {
            used = 0;
            Thread.yield();
        }
    }
}
