package dev.mikan.internal.store.vault;

import java.security.SecureRandom;
import java.util.List;

/**
 * Finds values in a stream by a rolling hash. Unlike a search that follows a value letter by letter, it does the same work
 * for a near miss as for any other text, so whoever writes the stream cannot time it to test the start of a guess.
 */
final class WholeValueFinder {
    /** Told of each value that ends at the latest byte, by its index. */
    interface Listener {
        void found(int index);
    }

    /** The values, prepared once for any number of streams. None is empty. */
    static final class Values {
        private final byte[][] bytes;
        private final long base;
        private final long[] hashes;

        /** The base to the power of each value's length: the weight of the byte that leaves its window. */
        private final long[] weights;

        private final int longest;

        Values(List<byte[]> values) {
            bytes = values.toArray(byte[][]::new);
            // SecureRandom is slow to start, and most vaults have no bound value.
            base = values.isEmpty() ? 1 : new SecureRandom().nextLong() | 1;
            hashes = new long[bytes.length];
            weights = new long[bytes.length];
            for (int i = 0; i < bytes.length; i++) {
                weights[i] = 1;
                for (byte next : bytes[i]) {
                    hashes[i] = hashes[i] * base + next;
                    weights[i] *= base;
                }
            }
            longest = values.stream().mapToInt(value -> value.length).max().orElse(0);
        }

        int longest() {
            return longest;
        }
    }

    private final Values values;
    private final Listener listener;
    private final long[] hashes;
    private final long[] lastEnds;

    /** A ring of the latest bytes. Its length is a power of two, and more than any value's. */
    private final byte[] recent;

    private long count;

    WholeValueFinder(Values values, Listener listener) {
        this.values = values;
        this.listener = listener;
        this.hashes = new long[values.bytes.length];
        this.lastEnds = new long[values.bytes.length];
        this.recent = new byte[2 * Integer.highestOneBit(Math.max(1, values.longest))];
    }

    void add(byte next) {
        recent[slot(count++)] = next;
        for (int i = 0; i < hashes.length; i++) {
            long start = count - values.bytes[i].length;
            hashes[i] = hashes[i] * values.base + next - recent[slot(start - 1)] * values.weights[i];
            // A match that overlaps the last is not compared, or a value that repeats itself would take quadratic time.
            if (hashes[i] == values.hashes[i] && start >= 0 && (start < lastEnds[i] || isAt(start, values.bytes[i]))) {
                lastEnds[i] = count;
                listener.found(i);
            }
        }
    }

    private boolean isAt(long start, byte[] value) {
        for (int i = 0; i < value.length; i++) {
            if (recent[slot(start + i)] != value[i]) {
                return false;
            }
        }
        return true;
    }

    private int slot(long offset) {
        return (int) offset & (recent.length - 1);
    }
}
