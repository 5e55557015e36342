package dev.mikan.internal.util;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes text from users and guests safe to show in a message, a listing or a log. */
public final class Text {
    private static final int MAX_CHARS = 400;
    private static final Pattern CONTROLS = Pattern.compile("\\p{Cc}+");

    /** A backslash that a reader would take for the start of an escape. */
    private static final Pattern LOOKS_ESCAPED = Pattern.compile("\\\\(?=u\\p{XDigit}{4})");

    private Text() {}

    /** Like {@link #wholeLine}, but of bounded length. */
    public static String line(String text) {
        return wholeLine(
                        text.length() > MAX_CHARS
                                ? text.substring(0, text.offsetByCodePoints(0, MAX_CHARS / 2)) + "..."
                                : text)
                .strip();
    }

    /** A {@link #line} without its full stop, for quoting another program's message inside a sentence. */
    public static String clause(String message) {
        return line(message).replaceFirst("(?<!\\.)\\.$", "");
    }

    /** A failure's {@link #reason} as a {@link #clause(String)}. */
    public static String clause(Throwable failure) {
        return clause(reason(failure));
    }

    /** A message as one line: control characters become a space, and other unprintable ones are escaped. */
    public static String wholeLine(String text) {
        return escape(CONTROLS.matcher(text).replaceAll(" "));
    }

    /** A name or path that a user gave, in quotes and of bounded length. */
    public static String quoted(String text) {
        return line("'" + name(text) + "'");
    }

    /** A name or path that a user gave, escaped so that a name with an escape spelled out in it shows differently. */
    public static String name(String text) {
        return escape(LOOKS_ESCAPED.matcher(text).replaceAll("\\\\u005c"));
    }

    /**
     * Writes each character that is invisible, breaks a line or reorders text as a JSON escape. Doing it twice changes
     * nothing more, and compact JSON keeps its meaning.
     */
    public static String escape(String text) {
        var escaped = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); ) {
            int c = text.codePointAt(i);
            i += Character.charCount(c);
            if (isPrintable(c)) {
                escaped.appendCodePoint(c);
            } else {
                for (char unit : Character.toChars(c)) {
                    escaped.append("\\u").append(Integer.toHexString(0x10000 | unit), 1, 5);
                }
            }
        }
        return escaped.toString();
    }

    /** Like {@link #escape}, for a message whose line feeds stay. */
    public static String escapeLines(String text) {
        return Stream.of(text.split("\n", -1)).map(Text::escape).collect(Collectors.joining("\n"));
    }

    private static boolean isPrintable(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR, Character.SURROGATE ->
                false;
            // The two joiners are part of ordinary emoji and of Persian and Indic words.
            case Character.FORMAT -> c == 0x200c || c == 0x200d;
            default -> true;
        };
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
