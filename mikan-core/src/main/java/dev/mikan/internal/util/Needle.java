package dev.mikan.internal.util;

/** Bytes to look for, with their Knuth-Morris-Pratt table, so that no input makes the search slow. */
public final class Needle {
    private final byte[] bytes;
    private final int[] fallback;

    /** Takes ownership of the array, which is not empty. */
    public Needle(byte[] bytes) {
        this.bytes = bytes;
        this.fallback = new int[bytes.length + 1];
        for (int length = 2; length <= bytes.length; length++) {
            fallback[length] = advance(fallback[length - 1], bytes[length - 1]);
        }
    }

    public int length() {
        return bytes.length;
    }

    /** How much is matched after one more byte. Start at 0; {@link #length()} is a match. Matches may overlap. */
    public int advance(int matched, byte next) {
        int length = matched;
        while (length == bytes.length || (length > 0 && bytes[length] != next)) {
            length = fallback[length];
        }
        return bytes[length] == next ? length + 1 : 0;
    }

    /** How much of a match may still be the start of the next one. */
    public int open(int matched) {
        return matched == bytes.length ? fallback[matched] : matched;
    }
}
