package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.function.Predicate;

/** Reads text files as editors and shells save them. */
public final class TextFiles {
    private TextFiles() {}

    /**
     * Decodes UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Any other encoding is refused, because a
     * guess would change a password silently.
     *
     * @param source what the error calls the file
     */
    public static String decode(byte[] bytes, String source) {
        Charset charset = charsetOf(bytes);
        var text = CharBuffer.allocate(bytes.length);
        boolean failed =
                charset.newDecoder().decode(ByteBuffer.wrap(bytes), text, true).isError();
        String decoded = text.flip().toString();
        if (failed) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.line(source) + ", line " + (decoded + "?").lines().count() + ": this is not " + charset
                            + " text. Save the file as UTF-8.");
        }
        return decoded.startsWith("\ufeff") ? decoded.substring(1) : decoded;
    }

    /** Whether a character is white space, the no-break and zero-width kinds that pasting brings along included. */
    public static boolean isSpace(char c) {
        return Character.isWhitespace(c) || Character.isSpaceChar(c) || c == '\ufeff' || c == '\u200b';
    }

    /** The text without {@link #isSpace} at its ends. */
    public static String trim(String text) {
        return trim(text, TextFiles::isSpace);
    }

    /** The text without these characters at its ends. */
    public static String trim(String text, Predicate<Character> space) {
        int start = 0;
        int end = text.length();
        while (start < end && space.test(text.charAt(start))) {
            start++;
        }
        while (start < end && space.test(text.charAt(end - 1))) {
            end--;
        }
        return text.substring(start, end);
    }

    /** Without a mark, the zero bytes tell: these files begin with an ASCII character. */
    private static Charset charsetOf(byte[] bytes) {
        int first = bytes.length < 2 ? -1 : ByteBuffer.wrap(bytes).getChar();
        int second = bytes.length < 4 ? -1 : ByteBuffer.wrap(bytes).getChar(2);
        if (first == 0 && second > 0) {
            return Charset.forName("UTF-32BE");
        }
        if (first == 0xfffe || (first > 0 && (first & 0xff) == 0)) {
            return second == 0 ? Charset.forName("UTF-32LE") : StandardCharsets.UTF_16LE;
        }
        return first == 0xfeff || (first > 0 && first < 0x100) ? StandardCharsets.UTF_16BE : UTF_8;
    }
}
