package dev.mikan.internal.util;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Makes text from elsewhere fit for a one-line message. */
public final class Text {
    private static final int MAX_CHARS = 400;
    private static final Pattern UNPRINTABLE =
            Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}\\u202a-\\u202e\\u2066-\\u2069]+");

    private Text() {}

    /** One line of bounded length, with no character that a terminal or a log would act on. */
    public static String line(String text) {
        String head =
                text.length() > MAX_CHARS ? text.substring(0, text.offsetByCodePoints(0, MAX_CHARS / 2)) + "..." : text;
        return UNPRINTABLE.matcher(head).replaceAll(" ").strip();
    }

    /** A name or path that a user gave, in quotes. */
    public static String quoted(String text) {
        return line("'" + text + "'");
    }

    /** The cause of a failure in words. The JDK's file exceptions often hold a path and nothing more. */
    public static String reason(Throwable failure) {
        return line(
                switch (failure) {
                    case AccessDeniedException e -> "permission denied on " + e.getFile();
                    case NoSuchFileException e -> e.getFile() + " does not exist";
                    case FileAlreadyExistsException e -> e.getFile() + " is in the way";
                    default ->
                        Objects.requireNonNullElse(
                                failure.getMessage(), failure.getClass().getSimpleName());
                });
    }

    /** The fewest insertions and deletions that turn one into the other, for "did you mean". */
    public static int distance(String a, String b) {
        int[] row = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 1; i <= a.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int above = row[j];
                row[j] = a.charAt(i - 1) == b.charAt(j - 1) ? diagonal : 1 + Math.min(above, row[j - 1]);
                diagonal = above;
            }
        }
        return row[b.length()];
    }
}
