package dev.mikan.internal.store.snapshot;

/** Finds a stored chunk by its hash. It takes at most 24 MiB: chunks past its capacity are merely stored again. */
final class ChunkIndex {
    static final long NONE = 0;

    private static final int MAX_CHUNKS = 1 << 19;
    private static final int SLOT = 3;

    /** An open-addressing table, at most half full. A slot is the hash's two halves and the reference. */
    private long[] slots = new long[SLOT << 10];

    private int count;

    /** The chunk's reference, or {@link #NONE}. */
    long find(ChunkHash hash) {
        return slots[slot(hash.high(), hash.low()) + 2];
    }

    void add(ChunkHash hash, long reference) {
        if (count == MAX_CHUNKS) {
            return;
        }
        if (2 * ++count > slots.length / SLOT) {
            long[] old = slots;
            slots = new long[2 * old.length];
            for (int at = 0; at < old.length; at += SLOT) {
                if (old[at + 2] != NONE) {
                    put(old[at], old[at + 1], old[at + 2]);
                }
            }
        }
        put(hash.high(), hash.low(), reference);
    }

    private void put(long high, long low, long reference) {
        int at = slot(high, low);
        slots[at] = high;
        slots[at + 1] = low;
        slots[at + 2] = reference;
    }

    private int slot(long high, long low) {
        int at = SLOT * Math.floorMod(high, slots.length / SLOT);
        while (slots[at + 2] != NONE && (slots[at] != high || slots[at + 1] != low)) {
            at = (at + SLOT) % slots.length;
        }
        return at;
    }
}
