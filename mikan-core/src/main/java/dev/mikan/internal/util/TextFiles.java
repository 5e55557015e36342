package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.function.Predicate;
import tools.jackson.core.ErrorReportConfiguration;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonEncoding;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamWriteConstraints;
import tools.jackson.core.io.ContentReference;
import tools.jackson.core.io.IOContext;
import tools.jackson.core.json.ByteSourceJsonBootstrapper;
import tools.jackson.core.util.BufferRecycler;

/** Reads the text files that users write, as editors and shells save them. mikan's own files are always UTF-8. */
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

    /** Jackson goes by the byte order mark, or else by where the zero bytes of the first, ASCII, character are. */
    private static Charset charsetOf(byte[] bytes) {
        // It looks for a mark only in four bytes, and an empty UTF-16 file has two.
        byte[] start = {' ', ' ', ' ', ' '};
        System.arraycopy(bytes, 0, start, 0, Math.min(bytes.length, start.length));
        var context = new IOContext(
                StreamReadConstraints.defaults(),
                StreamWriteConstraints.defaults(),
                ErrorReportConfiguration.defaults(),
                new BufferRecycler(),
                ContentReference.unknown(),
                false,
                JsonEncoding.UTF8);
        try {
            return Charset.forName(new ByteSourceJsonBootstrapper(context, start, 0, start.length)
                    .detectEncoding()
                    .getJavaName());
        } catch (JacksonException unknownByteOrder) {
            return UTF_8;
        }
    }
}
