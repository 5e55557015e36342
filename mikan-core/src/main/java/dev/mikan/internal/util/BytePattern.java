package dev.mikan.internal.util;

/** A byte sequence to search for in a stream. It uses Knuth-Morris-Pratt, so that no input makes the search slow. */
public final class BytePattern {
    private final byte[] bytes;
    private final int[] fallback;

    /** Takes ownership of the array, which is not empty. */
    public BytePattern(byte[] bytes) {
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

    /** How many of the matched bytes may still be the start of a match to come. */
    public int partialMatch(int matched) {
        return matched == bytes.length ? fallback[matched] : matched;
    }
}
