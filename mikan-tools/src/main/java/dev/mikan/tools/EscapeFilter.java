package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.locks.LockSupport;

/**
 * Removes a terminal's escape sequences and control characters. Those that move the cursor or erase become the one-byte
 * orders that {@link Screen} takes. NUL becomes a symbol, since it often separates names. Other bytes pass unchanged.
 */
final class EscapeFilter extends OutputStream {
    private static final int ESC = 0x1b;
    private static final int BEL = 0x07;
    private static final int MAX_REPEATS = 200;

    /** A short sequence can become many orders, so the result of one write is passed on in pieces. */
    private static final int PIECE_BYTES = 8192;

    private static final int BYTES_BETWEEN_PAUSES = 256 << 10;

    /** In UTF-8, the controls U+0080 to U+009F are this byte and then their own value. */
    private static final int C1_LEAD = 0xc2;

    private static final byte[] NUL_SYMBOL = OutputText.NUL.getBytes(UTF_8);

    private enum State {
        TEXT,
        AFTER_C1_LEAD,
        AFTER_ESCAPE,
        /** Such as the choice of a character set: ESC ( B. */
        SHORT_SEQUENCE,
        /** ESC [, numbers, and a letter. */
        CONTROL_SEQUENCE,
        /** Such as a title or a link's address. It also ends with its line, so that a broken one hides little. */
        STRING
    }

    private final OutputStream target;
    private final ByteArrayOutputStream filtered = new ByteArrayOutputStream();
    private State state = State.TEXT;
    private int bytesSincePause;
    private int number;
    private boolean plainNumber;
    private boolean afterColour;

    EscapeFilter(OutputStream target) {
        this.target = target;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int i = offset, end = offset + length; i < end; ) {
            int start = i;
            while (state == State.TEXT && i < end && i - start < PIECE_BYTES && isPlain(bytes[i] & 0xff)) {
                i++;
            }
            if (i > start) {
                filtered.write(bytes, start, i - start);
                afterColour = false;
            } else {
                state = next(bytes[i++] & 0xff);
            }
            if (i == end || filtered.size() >= PIECE_BYTES) {
                pass();
            }
        }
    }

    private void pass() throws IOException {
        bytesSincePause += filtered.size();
        filtered.writeTo(target);
        filtered.reset();
        // Virtual threads are not preempted, and all conversations share their carriers. A yield would not free one.
        if (bytesSincePause >= BYTES_BETWEEN_PAUSES) {
            bytesSincePause = 0;
            LockSupport.parkNanos(100_000);
        }
    }

    @Override
    public void close() throws IOException {
        try (target) {
            if (state == State.AFTER_C1_LEAD) {
                target.write(C1_LEAD);
            }
            state = State.TEXT;
        }
    }

    private static boolean isPlain(int c) {
        return c >= ' ' ? c != 0x7f && c != C1_LEAD : c == '\n' || c == '\t' || c == '\r' || c == '\b';
    }

    private State next(int c) {
        boolean printable = c >= ' ' && c < 0x7f;
        return switch (state) {
            case TEXT -> text(c);
            case AFTER_C1_LEAD -> {
                if (c >= 0x80 && c <= 0x9f) {
                    yield c == 0x9b ? beginControlSequence() : State.TEXT;
                }
                filtered.write(C1_LEAD);
                yield text(c);
            }
            case AFTER_ESCAPE ->
                switch (c) {
                    case '[' -> beginControlSequence();
                    case ']', 'P', 'X', '^', '_' -> State.STRING;
                    case 'M' -> order(Screen.UP, 1);
                    case '7' -> order(Screen.SAVE, 1);
                    case '8' -> order(Screen.RESTORE, 1);
                    default -> !printable ? text(c) : c < '0' ? State.SHORT_SEQUENCE : State.TEXT;
                };
            case SHORT_SEQUENCE -> !printable ? text(c) : c < '0' ? State.SHORT_SEQUENCE : State.TEXT;
            case CONTROL_SEQUENCE -> !printable ? text(c) : c < '@' ? parameter(c) : endControlSequence(c);
            case STRING -> c == BEL || c == ESC || c == '\n' ? text(c) : State.STRING;
        };
    }

    private State text(int c) {
        if (c == ESC) {
            return State.AFTER_ESCAPE;
        }
        afterColour = false;
        if (c == 0) {
            filtered.writeBytes(NUL_SYMBOL);
        } else if (isPlain(c)) {
            filtered.write(c);
        }
        return c == C1_LEAD ? State.AFTER_C1_LEAD : State.TEXT;
    }

    private State beginControlSequence() {
        number = 0;
        plainNumber = true;
        return State.CONTROL_SEQUENCE;
    }

    private State parameter(int c) {
        plainNumber &= c >= '0' && c <= '9';
        number = plainNumber ? Math.min(MAX_REPEATS, 10 * number + c - '0') : 0;
        return State.CONTROL_SEQUENCE;
    }

    private State endControlSequence(int letter) {
        // grep and gcc follow each colour with "erase to the right", only to paint the background.
        boolean paints = afterColour && number == 0;
        afterColour = letter == 'm';
        if (letter == 'H' || letter == 'f') {
            return order(Screen.FRESH_LINE, 1);
        }
        if (!plainNumber) {
            return State.TEXT;
        }
        if (letter == 'E' || letter == 'F' || letter == 'G') {
            filtered.write('\r');
        }
        int count = Math.max(1, number);
        return switch (letter) {
            case 'A', 'F' -> order(Screen.UP, count);
            case 'B', 'E' -> order(Screen.DOWN, count);
            case 'C' -> order(Screen.RIGHT, count);
            case 'D' -> order('\b', count);
            case 'G' -> order(Screen.RIGHT, count - 1);
            case 'K' -> order(number == 0 ? Screen.ERASE_RIGHT : Screen.ERASE_LINE, paints ? 0 : 1);
            case 's' -> order(Screen.SAVE, 1);
            case 'u' -> order(Screen.RESTORE, 1);
            // Clearing the whole screen is ignored: a person could still scroll back.
            case 'J' -> order(Screen.ERASE_BELOW, number == 0 ? 1 : 0);
            default -> State.TEXT;
        };
    }

    private State order(int order, int times) {
        for (int i = 0; i < times; i++) {
            filtered.write(order);
        }
        return State.TEXT;
    }
}
