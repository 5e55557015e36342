package dev.mikan.internal.guest.terminals;

import dev.mikan.TerminalScreen;
import dev.mikan.TerminalSize;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;
import org.jline.terminal.Size;
import org.jline.utils.ScreenTerminal;
import org.jline.utils.WCWidth;
import org.jspecify.annotations.Nullable;

/**
 * A screen that JLine's {@link ScreenTerminal} draws. Not safe for use from several threads.
 *
 * <p>JLine's own history has no limit, so its rows are moved to a bounded scrollback as they come. Only a sequence can
 * clear that history, and one must not be put into the middle of another: that is why the output is split first.
 *
 * <p>JLine does not record which rows wrapped, and masking must know. The program's own styles are dropped, so bold is free
 * to mark the first character after each line feed.
 */
final class Emulator implements EscapeSplitter.Sink {
    private static final String ESCAPE = "\033";
    private static final String BOLD = ESCAPE + "[1m";
    private static final String PLAIN = ESCAPE + "[0m";
    private static final Pattern MODE = Pattern.compile("[1-9][0-9]*");
    private static final int TAB_COLUMNS = 8;
    private static final int UNKNOWN = -1;
    private static final int MAX_PENDING_CHARS = 256;
    private static final int MAX_ANSWER_CHARS = 1024;

    private final ScreenTerminal screen;
    private final EscapeSplitter splitter = new EscapeSplitter(this);
    private final StringBuilder pending = new StringBuilder();
    private final StringBuilder answers = new StringBuilder();
    private final Deque<ScreenRows.Row> scrollback = new ArrayDeque<>();

    /** The normal screen, while the alternate one covers it. */
    private @Nullable ScreenRows covered;

    private boolean atLineStart;
    private boolean wraps = true;
    private char highSurrogate;
    private int columns;

    /** Where the next character goes, or {@link #columns} in a row that is full. JLine does not tell that from the last. */
    private int column;

    Emulator(TerminalSize size) {
        screen = new ScreenTerminal(size.columns(), size.rows()) {
            // JLine would wake its waiters for each character, and there are none.
            @Override
            @SuppressWarnings("UnsynchronizedOverridesSynchronized")
            protected void setDirty() {}
        };
        columns = size.columns();
    }

    /** Draws output, and returns what a terminal would answer to it. */
    String write(CharSequence text) {
        for (int at = 0; at < text.length(); at++) {
            splitter.add(text.charAt(at));
        }
        drawPending();
        String all = answers.toString();
        answers.setLength(0);
        return all;
    }

    @Override
    public void onCharacter(char character) {
        if (Character.isHighSurrogate(character)) {
            highSurrogate = character;
        } else if (character >= ' ') {
            print(Character.isLowSurrogate(character) ? Character.toCodePoint(highSurrogate, character) : character);
        } else if (character != '\t') {
            atLineStart |= character == '\n';
            column = character == '\r' ? 0 : character == '\n' && column == 0 ? 0 : UNKNOWN;
            pending.append(character);
        } else if (column() < columns) {
            // JLine's tab stops are each one column to the left of a real terminal's.
            moveTo(Math.min((column / TAB_COLUMNS + 1) * TAB_COLUMNS, columns - 1));
        }
        if (pending.length() >= MAX_PENDING_CHARS) {
            drawPending();
        }
    }

    private void print(int character) {
        int width = character < 0x7f ? 1 : WCWidth.wcwidth(character);
        if (width > 0 && column() + width > columns) {
            if (!wraps) {
                moveTo(Math.max(0, columns - width));
            } else {
                // JLine would squeeze a wide character into the last column.
                pending.append(column < columns ? " " : "");
                column = 0;
            }
        }
        column += Math.max(width, 0);
        if (atLineStart && width > 0) {
            pending.append(BOLD).appendCodePoint(character).append(PLAIN);
            atLineStart = false;
        } else {
            pending.appendCodePoint(character);
        }
    }

    private void moveTo(int target) {
        pending.append(ESCAPE + "[").append(target + 1).append('G');
        column = target;
    }

    /** The {@link #column}. JLine is asked when it is unknown, and near the edge, where a wrong count would do harm. */
    private int column() {
        if (column == UNKNOWN || column >= columns - 1) {
            drawPending();
            int actual = cursorColumn();
            column = actual == columns - 1 && column == columns ? columns : actual;
        }
        return column;
    }

    @Override
    public void onSequence(String sequence) {
        boolean control = sequence.startsWith("[");
        char function = sequence.charAt(sequence.length() - 1);
        boolean extension = control && sequence.charAt(1) >= '<' && sequence.charAt(1) <= '?';
        // Colours are not kept. JLine would take an extension for the standard sequence that ends in the same letter.
        if (control && (function == 'm' || (extension && "hlnc".indexOf(function) < 0))) {
            return;
        }
        // Programs such as top and grep clear the rest of a row that is full. That must not take its last character.
        if ((sequence.equals("[K") || sequence.equals("[0K")) && column() == columns) {
            return;
        }
        drawPending();
        if (control && (function == 'h' || function == 'l') && sequence.contains("?")) {
            MODE.matcher(sequence).results().forEach(mode -> setMode(mode.group(), function));
            return;
        }
        if (sequence.equals("[3J")) {
            scrollback.clear();
        } else if (sequence.equals("c")) {
            scrollback.clear();
            covered = null;
        }
        wraps |= sequence.equals("c") || sequence.equals("[!p");
        // A choice of the character set, which is a part of terminfo's end of a style, does not move the cursor.
        column = "()=>".indexOf(sequence.charAt(0)) >= 0 ? column : UNKNOWN;
        draw(ESCAPE + sequence);
        String answer = screen.read();
        if (answers.length() < MAX_ANSWER_CHARS) {
            answers.append(answer);
        }
    }

    /** @param function h to set it, and l to reset it */
    private void setMode(String mode, char function) {
        switch (mode) {
            // JLine would change its width to 80 or 132, although the program's stays. `reset` sends this.
            case "3" -> {
                return;
            }
            case "7" -> wraps = function == 'h';
            case "1049" -> covered = function != 'h' ? null : covered == null ? rows() : covered;
            default -> {}
        }
        column = column == columns ? columns : UNKNOWN;
        draw(ESCAPE + "[?" + mode + function);
    }

    private void drawPending() {
        if (!pending.isEmpty()) {
            draw(pending);
            pending.setLength(0);
        }
    }

    private void draw(CharSequence text) {
        try {
            screen.write(text);
        } catch (IndexOutOfBoundsException | IllegalArgumentException | NegativeArraySizeException e) {
            // JLine fails on some numbers that are out of range. A terminal ignores such a sequence.
            screen.write("\030");
        }
        moveHistory();
    }

    private void moveHistory() {
        if (screen.getHistorySize() == 0) {
            return;
        }
        for (long[] cells : covered != null ? List.<long[]>of() : screen.getHistory()) {
            if (scrollback.size() == TerminalScreen.MAX_SCROLLBACK_ROWS) {
                scrollback.removeFirst();
            }
            scrollback.add(row(cells, 0, cells.length));
        }
        screen.write(ESCAPE + "[3J");
    }

    /** Returns the screens whose rows it has cut or padded, as they were before. */
    List<ScreenRows> resize(TerminalSize size) {
        List<ScreenRows> before =
                size.columns() == columns ? List.of() : covered == null ? List.of(rows()) : List.of(covered, rows());
        screen.setSize(Size.of(size.columns(), size.rows()));
        columns = size.columns();
        column = UNKNOWN;
        moveHistory();
        return before;
    }

    /** What the arrow keys, Home and End begin with, which a program may change. */
    String cursorKeyPrefix() {
        return screen.pipe("~A").substring(0, 2);
    }

    /** From 0, asked for as a program would. That copies no cells. */
    private int cursorColumn() {
        screen.write(ESCAPE + "[6n");
        String report = screen.read();
        return Integer.parseInt(report, report.indexOf(';') + 1, report.length() - 1, 10) - 1;
    }

    ScreenRows rows() {
        var cells = new long[columns * screen.getRows()];
        var cursor = new int[2];
        screen.dump(cells, cursor);
        var rows = new ArrayList<>(scrollback);
        for (int start = 0; start < cells.length; start += columns) {
            rows.add(row(cells, start, start + columns));
        }
        return new ScreenRows(rows, scrollback.size(), cursor[1], cursor[0]);
    }

    /** The cell after a wide character holds 0, even when that character has been overwritten. */
    private static ScreenRows.Row row(long[] cells, int start, int end) {
        var text = new StringBuilder(end - start);
        for (int at = start; at < end; at++) {
            int character = ScreenTerminal.cellCodePoint(cells[at]);
            if (character != 0) {
                text.appendCodePoint(character);
            } else if (at == start || WCWidth.wcwidth(ScreenTerminal.cellCodePoint(cells[at - 1])) < 2) {
                text.append(' ');
            }
        }
        return new ScreenRows.Row(text.toString(), ScreenTerminal.cellBold(cells[start]));
    }
}
