package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;

/**
 * Splits one of a shell's streams into output and marks. A mark is byte 0xFF, a token, some words and a newline, and
 * may arrive in any number of pieces. UTF-8 has no 0xFF, so text is never held back to see whether a mark follows.
 */
final class MarkScanner {
    private static final byte LEAD = (byte) 0xFF;
    private static final int LONGEST_WORDS = 128;

    /** Takes what the scanner finds, in the stream's order. */
    interface Listener {
        void onOutput(byte[] bytes, int offset, int length);

        void onMark(String words);
    }

    private final byte[] token;
    private final Listener listener;

    /** The start of what may be a mark. */
    private final byte[] held;

    private int heldLength;

    MarkScanner(String token, Listener listener) {
        this.token = token.getBytes(US_ASCII);
        this.listener = listener;
        this.held = new byte[1 + this.token.length + LONGEST_WORDS];
    }

    void accept(byte[] bytes, int offset, int length) {
        int end = offset + length;
        for (int at = offset; at < end; ) {
            if (heldLength == 0) {
                int lead = nextLead(bytes, at, end);
                if (lead > at) {
                    listener.onOutput(bytes, at, lead - at);
                }
                if (lead < end) {
                    held[heldLength++] = LEAD;
                }
                at = lead + 1;
            } else if (heldLength > token.length && bytes[at] == '\n') {
                var words = new String(held, 1 + token.length, heldLength - 1 - token.length, US_ASCII);
                heldLength = 0;
                at++;
                listener.onMark(words);
            } else if (heldLength > token.length ? heldLength < held.length : bytes[at] == token[heldLength - 1]) {
                held[heldLength++] = bytes[at++];
            } else {
                flush();
            }
        }
    }

    /** Passes on as output what was held back. */
    void flush() {
        int length = heldLength;
        heldLength = 0;
        if (length > 0) {
            listener.onOutput(held, 0, length);
        }
    }

    /** The first 0xFF that the token follows as far as these bytes go, so that binary output stays in one piece. */
    private int nextLead(byte[] bytes, int from, int end) {
        for (int at = from; at < end; at++) {
            if (bytes[at] == LEAD) {
                int visible = Math.min(token.length, end - at - 1);
                if (Arrays.equals(bytes, at + 1, at + 1 + visible, token, 0, visible)) {
                    return at;
                }
            }
        }
        return end;
    }
}
