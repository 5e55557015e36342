package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.BytePattern;
import dev.mikan.internal.util.Text;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.function.UnaryOperator;

/** Replaces one piece of a file's bytes, without decoding the rest. */
final class TextEdit {
    private TextEdit() {}

    /**
     * The text is sought as UTF-8. Failing that it is sought with CRLF line ends, and as Latin-1 in a file that is not
     * UTF-8; the new text is then written the same way.
     */
    static byte[] apply(byte[] content, String oldText, String newText, String path) {
        if (oldText.isEmpty()) {
            throw new MikanException(Kind.INVALID, "The text to replace is empty. Give some, or write the whole file.");
        }
        if (!UTF_8.newEncoder().canEncode(oldText) || !UTF_8.newEncoder().canEncode(newText)) {
            throw new MikanException(
                    Kind.INVALID, "The old or the new text holds half of a surrogate pair. Give whole characters.");
        }
        // In Latin-1 each byte is one character, so the string's search and splice work on bytes.
        String bytes = new String(content, ISO_8859_1);
        for (Charset charset : charsets(content, oldText + newText)) {
            for (UnaryOperator<String> ends : List.<UnaryOperator<String>>of(text -> text, TextEdit::withCrlf)) {
                String sought = encode(ends.apply(oldText), charset);
                int count = count(content, new BytePattern(sought.getBytes(ISO_8859_1)));
                if (count > 1) {
                    throw refused(path, count, "Add the lines around it, so that it matches once.");
                }
                if (count == 1) {
                    return bytes.replace(sought, encode(ends.apply(newText), charset))
                            .getBytes(ISO_8859_1);
                }
            }
        }
        throw refused(path, 0, "Read the file again, and copy the text exactly, white space included.");
    }

    private static List<Charset> charsets(byte[] content, String texts) {
        if (!ISO_8859_1.newEncoder().canEncode(texts)) {
            return List.of(UTF_8);
        }
        try {
            var unused = UTF_8.newDecoder().decode(ByteBuffer.wrap(content));
            return List.of(UTF_8);
        } catch (CharacterCodingException e) {
            return List.of(ISO_8859_1, UTF_8);
        }
    }

    private static String withCrlf(String text) {
        return text.replace("\r\n", "\n").replace("\n", "\r\n");
    }

    private static String encode(String text, Charset charset) {
        return new String(text.getBytes(charset), ISO_8859_1);
    }

    /** Counts overlapping matches too, since either could be the one that was meant. */
    private static int count(byte[] content, BytePattern sought) {
        int count = 0;
        int matched = 0;
        for (byte next : content) {
            matched = sought.advance(matched, next);
            if (matched == sought.length()) {
                count++;
            }
        }
        return count;
    }

    private static MikanException refused(String path, int count, String fix) {
        return new MikanException(
                Kind.CONFLICT,
                "The text matches " + count + " times in " + Text.quoted(path) + ", so nothing was changed. " + fix);
    }
}
