package dev.mikan.spi;

import java.util.regex.Pattern;

/** Checks for the usual kinds of argument, for {@link BackendProvider#checkArgument}. */
public final class ModeArguments {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,199}");
    private static final Pattern IMAGE =
            Pattern.compile("(?!.*(?:\\.\\.|//))[A-Za-z0-9\\[][A-Za-z0-9_.:/@\\[\\]-]{0,511}");

    private ModeArguments() {}

    /** Letters, digits, '_', '.' and '-'. */
    public static void checkName(String argument, String syntax, String example) {
        check(NAME, argument, syntax, example);
    }

    /** A reference to a container image. */
    public static void checkImage(String argument, String syntax, String example) {
        check(IMAGE, argument, syntax, example);
    }

    private static void check(Pattern pattern, String argument, String syntax, String example) {
        if (!pattern.matcher(argument).matches()) {
            throw new IllegalArgumentException("Write it as " + syntax + ", such as " + example + ".");
        }
    }
}
