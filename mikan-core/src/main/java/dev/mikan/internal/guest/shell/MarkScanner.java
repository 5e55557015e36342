package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;

/**
 * Splits one of a shell's streams into output and marks. A mark is byte 0xFF, a token, some text and a newline, and
 * may arrive in any number of pieces. UTF-8 has no 0xFF, so text is never held back to see whether a mark follows.
 */
final class MarkScanner {
    private static final byte MARK_START = (byte) 0xFF;
    private static final int MAX_MARK_TEXT_BYTES = 128;

    /** Takes what the scanner finds, in the stream's order. */
    interface Listener {
        void onOutput(byte[] bytes, int offset, int length);

        void onMark(String text);
    }

    private final byte[] token;
    private final Listener listener;

    /** The start of what may be a mark. */
    private final byte[] pending;

    private int pendingLength;

    MarkScanner(String token, Listener listener) {
        this.token = token.getBytes(US_ASCII);
        this.listener = listener;
        this.pending = new byte[1 + this.token.length + MAX_MARK_TEXT_BYTES];
    }

    void accept(byte[] bytes, int offset, int length) {
        int end = offset + length;
        for (int at = offset; at < end; ) {
            if (pendingLength == 0) {
                int markStart = nextMarkStart(bytes, at, end);
                if (markStart > at) {
                    listener.onOutput(bytes, at, markStart - at);
                }
                if (markStart < end) {
                    pending[pendingLength++] = MARK_START;
                }
                at = markStart + 1;
            } else if (pendingLength > token.length && bytes[at] == '\n') {
                var text = new String(pending, 1 + token.length, pendingLength - 1 - token.length, US_ASCII);
                pendingLength = 0;
                at++;
                listener.onMark(text);
            } else if (pendingLength > token.length
                    ? pendingLength < pending.length
                    : bytes[at] == token[pendingLength - 1]) {
                pending[pendingLength++] = bytes[at++];
            } else {
                flush();
            }
        }
    }

    /** Passes on as output what was held back. */
    void flush() {
        int length = pendingLength;
        pendingLength = 0;
        if (length > 0) {
            listener.onOutput(pending, 0, length);
        }
    }

    /** The first 0xFF that the token follows as far as these bytes go, so that binary output stays in one piece. */
    private int nextMarkStart(byte[] bytes, int from, int end) {
        for (int at = from; at < end; at++) {
            if (bytes[at] == MARK_START) {
                int visible = Math.min(token.length, end - at - 1);
                if (Arrays.equals(bytes, at + 1, at + 1 + visible, token, 0, visible)) {
                    return at;
                }
            }
        }
        return end;
    }
}
