package dev.mikan;

/** A terminal's width and height, in characters. Each is from {@value #MIN} to its maximum. */
public record TerminalSize(int columns, int rows) {
    public static final int MIN = 2;
    public static final int MAX_COLUMNS = 640;
    public static final int MAX_ROWS = 240;
    public static final TerminalSize DEFAULT = new TerminalSize(80, 24);

    public TerminalSize {
        if (columns < MIN || columns > MAX_COLUMNS || rows < MIN || rows > MAX_ROWS) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "A terminal cannot have " + columns + " columns and " + rows + " rows. Give " + MIN + " to "
                            + MAX_COLUMNS + " columns, and " + MIN + " to " + MAX_ROWS + " rows.");
        }
    }

    /** The size that is allowed and closest to a real window's. */
    public static TerminalSize nearest(int columns, int rows) {
        return new TerminalSize(Math.clamp(columns, MIN, MAX_COLUMNS), Math.clamp(rows, MIN, MAX_ROWS));
    }
}
