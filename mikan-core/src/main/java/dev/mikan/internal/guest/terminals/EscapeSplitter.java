package dev.mikan.internal.guest.terminals;

/**
 * Cuts a program's output into text and whole escape sequences, however it arrives. Strings that draw nothing, such as a
 * window's title or a link's address, are dropped, and so is a sequence that is too long to be a real one.
 */
final class EscapeSplitter {
    private static final char ESCAPE = 0x1b;
    private static final char BELL = 0x07;
    private static final char CANCEL = 0x18;
    private static final char SUBSTITUTE = 0x1a;
    private static final int MAX_SEQUENCE_CHARS = 32;

    interface Sink {
        /** A character that is no part of a sequence, such as a letter or a line feed. */
        void onCharacter(char character);

        /** A sequence, without the escape that began it. */
        void onSequence(String sequence);
    }

    private enum State {
        TEXT,
        ESCAPE,
        CONTROL_SEQUENCE,
        STRING
    }

    private final Sink sink;
    private final StringBuilder sequence = new StringBuilder();
    private State state = State.TEXT;

    EscapeSplitter(Sink sink) {
        this.sink = sink;
    }

    void add(char next) {
        if (next == ESCAPE) {
            state = State.ESCAPE;
            sequence.setLength(0);
        } else if (next == CANCEL || next == SUBSTITUTE || (next == BELL && state == State.STRING)) {
            state = State.TEXT;
        } else if (state == State.STRING || (next >= 0x7f && next < 0xa0)) {
            // Nothing is drawn.
        } else if (state == State.TEXT || next < ' ') {
            sink.onCharacter(next);
        } else if (next > '~') {
            state = State.TEXT;
            sink.onCharacter(next);
        } else {
            addToSequence(next);
        }
    }

    private void addToSequence(char next) {
        boolean first = sequence.isEmpty();
        if (sequence.length() <= MAX_SEQUENCE_CHARS) {
            sequence.append(next);
        }
        if (first && next == '[') {
            state = State.CONTROL_SEQUENCE;
        } else if (first && "]PX^_".indexOf(next) >= 0) {
            state = State.STRING;
        } else if (next >= (state == State.ESCAPE ? '0' : '@')) {
            state = State.TEXT;
            if (sequence.length() <= MAX_SEQUENCE_CHARS) {
                sink.onSequence(sequence.toString());
            }
        }
    }
}
