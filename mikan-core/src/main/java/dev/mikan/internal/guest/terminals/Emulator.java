package dev.mikan.internal.guest.terminals;

import dev.mikan.TerminalScreen;
import dev.mikan.TerminalSize;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jline.terminal.Size;
import org.jline.utils.ScreenTerminal;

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
    private static final int TAB_COLUMNS = 8;
    private static final int MAX_PENDING_CHARS = 256;
    private static final int MAX_ANSWER_CHARS = 1024;

    private final ScreenTerminal screen;
    private final EscapeSplitter splitter = new EscapeSplitter(this);
    private final StringBuilder pending = new StringBuilder();
    private final StringBuilder answers = new StringBuilder();
    private final Deque<ScreenRows.Row> scrollback = new ArrayDeque<>();
    private boolean onAlternateScreen;
    private boolean atLineStart;

    Emulator(TerminalSize size) {
        screen = new ScreenTerminal(size.columns(), size.rows());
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
        if (character == '\t') {
            // JLine's tab stops are each one column to the left of a real terminal's.
            drawPending();
            draw(ESCAPE + "[" + ((cursor()[1] / TAB_COLUMNS + 1) * TAB_COLUMNS + 1) + "G");
            return;
        }
        if (atLineStart && character >= ' ') {
            boolean second = Character.isLowSurrogate(character);
            atLineStart = Character.isHighSurrogate(character);
            pending.append(second ? "" : BOLD).append(character).append(atLineStart ? "" : PLAIN);
        } else {
            atLineStart |= character == '\n';
            pending.append(character);
        }
        if (pending.length() >= MAX_PENDING_CHARS && !Character.isHighSurrogate(character)) {
            drawPending();
        }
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
        drawPending();
        if (extension && sequence.contains("1049")) {
            onAlternateScreen = function == 'h';
        } else if (sequence.equals("c") || sequence.equals("[3J")) {
            scrollback.clear();
            onAlternateScreen &= control;
        }
        draw(ESCAPE + sequence);
        String answer = screen.read();
        if (answers.length() < MAX_ANSWER_CHARS) {
            answers.append(answer);
        }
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
        for (long[] cells : onAlternateScreen ? List.<long[]>of() : screen.getHistory()) {
            if (scrollback.size() == TerminalScreen.MAX_SCROLLBACK_ROWS) {
                scrollback.removeFirst();
            }
            scrollback.add(row(cells, 0, cells.length));
        }
        screen.write(ESCAPE + "[3J");
    }

    void resize(TerminalSize size) {
        screen.setSize(Size.of(size.columns(), size.rows()));
        moveHistory();
    }

    /** What the arrow keys, Home and End begin with, which a program may change. */
    String cursorKeyPrefix() {
        return screen.pipe("~A").substring(0, 2);
    }

    /** The row and the column, from 0, asked for as a program would. That copies no cells. */
    private int[] cursor() {
        screen.write(ESCAPE + "[6n");
        String report = screen.read();
        int semicolon = report.indexOf(';');
        return new int[] {
            Integer.parseInt(report, 2, semicolon, 10) - 1,
            Integer.parseInt(report, semicolon + 1, report.length() - 1, 10) - 1
        };
    }

    ScreenRows rows() {
        int columns = screen.getColumns();
        var cells = new long[columns * screen.getRows()];
        var cursor = new int[2];
        screen.dump(cells, cursor);
        var rows = new ArrayList<>(scrollback);
        for (int start = 0; start < cells.length; start += columns) {
            rows.add(row(cells, start, start + columns));
        }
        return new ScreenRows(rows, scrollback.size(), cursor[1], cursor[0]);
    }

    /** The cell after a wide character holds 0. */
    private static ScreenRows.Row row(long[] cells, int start, int end) {
        var text = new StringBuilder(end - start);
        for (int at = start; at < end; at++) {
            int character = ScreenTerminal.cellCodePoint(cells[at]);
            if (character != 0) {
                text.appendCodePoint(character);
            }
        }
        return new ScreenRows.Row(text.toString(), ScreenTerminal.cellBold(cells[start]));
    }
}
