package dev.mikan;

/**
 * What a terminal shows, as plain text: a line for each row, without trailing spaces or trailing empty rows.
 *
 * @param scrollback the last rows that have left the top of the screen, at most {@value #MAX_SCROLLBACK_ROWS}
 * @param cursorRow from 0
 * @param cursorColumn from 0
 */
public record TerminalScreen(String text, String scrollback, int cursorRow, int cursorColumn) {
    public static final int MAX_SCROLLBACK_ROWS = 1000;
}
