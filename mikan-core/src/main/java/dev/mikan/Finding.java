package dev.mikan;

/**
 * One result of checking the set-up.
 *
 * @param subject what was checked, such as {@code engine}
 * @param detail what was found and, unless all is well, how to fix it
 */
public record Finding(Level level, String subject, String detail) {
    /** How much it matters. */
    public enum Level {
        OK,
        WARNING,
        PROBLEM
    }

    public static Finding ok(String subject, String detail) {
        return new Finding(Level.OK, subject, detail);
    }

    public static Finding warning(String subject, String detail) {
        return new Finding(Level.WARNING, subject, detail);
    }

    public static Finding problem(String subject, String detail) {
        return new Finding(Level.PROBLEM, subject, detail);
    }
}
