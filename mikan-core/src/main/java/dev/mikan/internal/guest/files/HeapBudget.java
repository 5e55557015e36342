package dev.mikan.internal.guest.files;

import dev.mikan.MikanException;
import dev.mikan.spi.Locks.Held;
import java.util.concurrent.Semaphore;

/** Keeps the edits with very long texts within a quarter of the heap together. All other edits pass at once. */
final class HeapBudget {
    private static final long MAX_HEAP_MIB = Runtime.getRuntime().maxMemory() >> 20;
    private static final int TOTAL_MIB = Math.clamp(MAX_HEAP_MIB / 4, 1, Integer.MAX_VALUE);
    private static final Semaphore FREE_MIB = new Semaphore(TOTAL_MIB, true);

    private HeapBudget() {}

    /** Waits for room. An edit that needs more than the whole budget runs alone. Close the result once. */
    static Held reserve(long bytes) {
        if (bytes >> 20 > MAX_HEAP_MIB / 2) {
            throw new MikanException(
                    MikanException.Kind.TOO_LARGE,
                    "The edit's texts are too long for mikan's heap. Use shorter ones, or write the whole file.");
        }
        int mib = (int) Math.min(bytes >> 20, TOTAL_MIB);
        if (mib > 0) {
            FREE_MIB.acquireUninterruptibly(mib);
        }
        return () -> FREE_MIB.release(mib);
    }
}
