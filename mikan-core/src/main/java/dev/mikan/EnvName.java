package dev.mikan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException.Kind;
import java.util.regex.Pattern;

/** The name of an environment variable, as a shell can export it. */
public record EnvName(String value) {
    /** The most bytes of UTF-8 in a variable's value. */
    public static final int MAX_VALUE_BYTES = 128_000;

    private static final Pattern SYNTAX = Pattern.compile("[A-Za-z_][A-Za-z0-9_]{0,254}");

    public EnvName {
        if (!isValid(value)) {
            // Not echoed: what stands in a name's place by mistake is often the secret itself.
            throw new MikanException(
                    Kind.INVALID,
                    "That is not a variable name. Use up to 255 letters, digits and '_', not starting with a digit,"
                            + " such as GH_TOKEN.");
        }
    }

    public static boolean isValid(String name) {
        return SYNTAX.matcher(name).matches();
    }

    /** Returns {@code text} if this variable can hold it, and refuses it otherwise. */
    public String checkValue(String text) {
        if (text.indexOf('\0') >= 0 || !UTF_8.newEncoder().canEncode(text)) {
            throw new MikanException(
                    Kind.INVALID,
                    "The value of " + value + " holds a NUL or is not valid Unicode. Use a file for binary data.");
        }
        if (text.getBytes(UTF_8).length > MAX_VALUE_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE, "The value of " + value + " is over the limit of 128,000 bytes. Use a file.");
        }
        return text;
    }

    @Override
    public String toString() {
        return value;
    }
}
