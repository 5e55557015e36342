package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * Carries out the cursor movements that {@link EscapeFilter} leaves, so that only the last frame of a redrawn display is
 * passed on. It holds the latest lines, which can still change. Unlike on a terminal, writing into a line drops the rest
 * of that line, so that a short frame never shows the end of a longer one.
 */
final class Screen extends OutputStream {
    static final int UP = 1;
    static final int DOWN = 2;
    static final int RIGHT = 3;
    static final int ERASE_RIGHT = 4;
    static final int ERASE_LINE = 5;
    static final int ERASE_BELOW = 6;

    /** For a jump to a fixed place, which means nothing without a screen's size. */
    static final int FRESH_LINE = 7;

    static final int SAVE = 14;

    /** It acts only within the line of the {@link #SAVE}. Any further back, a terminal might have scrolled since. */
    static final int RESTORE = 15;

    /** At least so many lines are within the cursor's reach, and at most twice as many are held. */
    private static final int REACH = 100;

    private static final int MAX_LINE_BYTES = 8192;

    /** A line, with one char for each byte. */
    private static final class Line {
        final StringBuilder bytes = new StringBuilder();

        /** False for one that stands in for a line which was passed on, until something is written there. */
        boolean shown = true;

        /** Where {@link #RESTORE} goes, or -1. */
        int savedColumn = -1;
    }

    private final OutputStream target;
    private final List<Line> lines = new ArrayList<>(List.of(new Line()));
    private final StringBuilder finished = new StringBuilder();
    private int row;
    private int column;

    /** The present line was too long to hold, so it cannot be redrawn. */
    private boolean overlong;

    private boolean breakPending;
    private boolean afterReturn;
    private long overwrites;

    Screen(OutputStream target) {
        this.target = target;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            int c = bytes[i] & 0xff;
            if (c >= ' ' || c == '\t') {
                print((char) c);
            } else if (c == '\n') {
                newLine();
            } else if (overlong) {
                breakPending |= c == '\r';
            } else {
                obey(c);
            }
            afterReturn = c == '\r';
        }
        pass();
    }

    /**
     * How often a carriage return made text give way that does not look like a display's earlier frame. That may have been
     * data: a field that is cut from a file with CRLF line ends brings its CR along.
     */
    long overwrites() {
        return overwrites;
    }

    /** The lines that it holds, as they look now. */
    byte[] held() {
        var text = new StringBuilder();
        appendHeld(text);
        return text.toString().getBytes(ISO_8859_1);
    }

    /** Passes on the lines that it holds. What follows cannot change them. */
    void settle() throws IOException {
        finishAll();
        pass();
    }

    @Override
    public void close() throws IOException {
        try (target) {
            settle();
        }
    }

    private void print(char c) {
        if (breakPending) {
            newLine();
        }
        Line line = lines.get(row);
        if (afterReturn && column == 0 && !line.bytes.isEmpty() && !isEarlierFrame(line.bytes, c)) {
            overwrites++;
        }
        line.shown = true;
        line.bytes.setLength(column++);
        line.bytes.append(c);
        if (column == MAX_LINE_BYTES) {
            finishAll();
            overlong = true;
        }
    }

    /** A display's frames begin alike or with a count, or show a percentage. */
    private static boolean isEarlierFrame(StringBuilder old, char first) {
        return old.charAt(0) == first
                || (Character.isDigit(old.charAt(0)) && Character.isDigit(first))
                || old.indexOf("%") >= 0;
    }

    private void newLine() {
        overlong = false;
        breakPending = false;
        column = 0;
        if (++row == lines.size()) {
            lines.add(new Line());
        }
        if (lines.size() > 2 * REACH) {
            List<Line> oldest = lines.subList(0, REACH);
            oldest.stream()
                    .filter(line -> line.shown)
                    .forEach(line -> finished.append(line.bytes).append('\n'));
            oldest.clear();
            row -= REACH;
        }
    }

    private void obey(int order) {
        StringBuilder line = lines.get(row).bytes;
        switch (order) {
            case '\r' -> column = 0;
            case '\b' -> {
                column = Math.max(0, column - 1);
                leaveCharacter(line, -1);
            }
            case RIGHT -> {
                if (column == line.length()) {
                    print(' ');
                } else {
                    column++;
                    leaveCharacter(line, 1);
                }
            }
            case UP -> {
                if (row == 0 && lines.size() < 2 * REACH) {
                    lines.addFirst(new Line());
                    lines.getFirst().shown = false;
                }
                moveTo(Math.max(0, row - 1));
            }
            case DOWN -> moveTo(Math.min(lines.size() - 1, row + 1));
            case ERASE_RIGHT -> line.setLength(column);
            case ERASE_LINE -> {
                line.setLength(0);
                column = 0;
            }
            case ERASE_BELOW -> {
                line.setLength(column);
                lines.subList(row + 1, lines.size()).clear();
            }
            case SAVE -> lines.get(row).savedColumn = column;
            case RESTORE -> {
                if (lines.get(row).savedColumn >= 0) {
                    column = lines.get(row).savedColumn;
                    moveTo(row);
                }
            }
            default -> {
                moveTo(lines.size() - 1);
                if (!lines.getLast().bytes.isEmpty()) {
                    newLine();
                }
            }
        }
    }

    private void moveTo(int newRow) {
        row = newRow;
        StringBuilder line = lines.get(row).bytes;
        column = Math.min(column, line.length());
        leaveCharacter(line, -1);
    }

    /** Steps off a character's later bytes. There are at most three, however many a guest puts in a row. */
    private void leaveCharacter(StringBuilder line, int step) {
        for (int i = 0; i < 3 && column > 0 && isInsideCharacter(line); i++) {
            column += step;
        }
    }

    private boolean isInsideCharacter(StringBuilder line) {
        return column < line.length() && (line.charAt(column) & 0xc0) == 0x80;
    }

    private void appendHeld(StringBuilder text) {
        int last = lines.size() - 1;
        // Leave out the lines below the cursor that a shrinking display has erased.
        while (last > row
                && lines.get(last).bytes.isEmpty()
                && lines.get(last - 1).bytes.isEmpty()) {
            last--;
        }
        for (int i = 0; i <= last; i++) {
            text.append(lines.get(i).bytes).append(i < last && lines.get(i).shown ? "\n" : "");
        }
    }

    private void finishAll() {
        appendHeld(finished);
        lines.clear();
        lines.add(new Line());
        row = 0;
        column = 0;
    }

    private void pass() throws IOException {
        if (!finished.isEmpty()) {
            target.write(finished.toString().getBytes(ISO_8859_1));
            finished.setLength(0);
        }
    }
}
