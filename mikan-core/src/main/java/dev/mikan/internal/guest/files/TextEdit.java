package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.internal.util.BytePattern;
import dev.mikan.internal.util.Text;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the bytes that an edit replaces. The file is written to this stream, which keeps none of it.
 *
 * <p>The text is sought as UTF-8. Failing that it is sought with CRLF line ends, and as Latin-1 in a file that is not
 * UTF-8; the new text is then written the same way.
 */
final class TextEdit extends OutputStream {
    /** Puts {@code bytes} in place of the {@code length} bytes at {@code offset}, which makes a file of {@code newSize}. */
    @SuppressWarnings("ArrayRecordComponent")
    record Splice(long offset, int length, byte[] bytes, long newSize) {}

    private record Form(Charset charset, boolean crlf) {
        byte[] encode(String text) {
            return (crlf ? text.replace("\r\n", "\n").replace("\n", "\r\n") : text).getBytes(charset);
        }
    }

    private record Candidate(Form form, Search search) {}

    private final String newText;
    private final String path;
    private final List<Candidate> candidates = new ArrayList<>();
    /** By the bytes sought, so that forms which come out the same share a search. */
    private final Map<ByteBuffer, Search> searches = new HashMap<>();

    private final CharsetDecoder decoder = UTF_8.newDecoder();
    private final ByteBuffer undecoded = ByteBuffer.allocate(8192);
    private final CharBuffer decoded = CharBuffer.allocate(8192);
    private boolean malformed;
    private long size;

    TextEdit(String oldText, String newText, String path) {
        if (oldText.isEmpty()) {
            throw new MikanException(Kind.INVALID, "The text to replace is empty. Give some, or write the whole file.");
        }
        if (!canEncode(UTF_8, oldText, newText)) {
            throw new MikanException(
                    Kind.INVALID, "The old or the new text holds half of a surrogate pair. Give whole characters.");
        }
        this.newText = newText;
        this.path = path;
        for (Charset charset : canEncode(ISO_8859_1, oldText, newText) ? List.of(ISO_8859_1, UTF_8) : List.of(UTF_8)) {
            for (Form form : List.of(new Form(charset, false), new Form(charset, true))) {
                byte[] sought = form.encode(oldText);
                Search search =
                        searches.computeIfAbsent(ByteBuffer.wrap(sought), key -> new Search(new BytePattern(sought)));
                candidates.add(new Candidate(form, search));
            }
        }
    }

    /** About how much heap an edit needs. Each distinct form of the old text has a table of four times its size. */
    static long heapBytes(String oldText, String newText) {
        int forms = (oldText.chars().allMatch(c -> c < 0x80) ? 1 : 2) * (oldText.contains("\n") ? 2 : 1);
        return (5L * forms + 2) * maxEncodedSize(oldText) + 3 * maxEncodedSize(newText);
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (size + length > Result.MAX_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    Text.quoted(path) + " is over the edit limit of 16 MiB. Use a command such as sed.");
        }
        for (Search search : searches.values()) {
            for (int index = 0; index < length; index++) {
                search.advance(bytes[offset + index], size + index);
            }
        }
        size += length;
        for (int done = 0; done < length && !malformed; ) {
            int count = Math.min(length - done, undecoded.remaining());
            undecoded.put(bytes, offset + done, count).flip();
            malformed = decoder.decode(undecoded, decoded.clear(), false).isError();
            undecoded.compact();
            done += count;
        }
    }

    /** The change, once the whole file has been written. Refuses unless the text matches once. */
    Splice splice() {
        boolean isUtf8 = !malformed && undecoded.position() == 0;
        for (Candidate candidate : candidates) {
            Search search = candidate.search();
            if (search.count == 0 || (isUtf8 && !candidate.form().charset().equals(UTF_8))) {
                continue;
            }
            if (search.count > 1) {
                throw refused(search.count, "Add the lines around it, so that it matches once.");
            }
            byte[] bytes = candidate.form().encode(newText);
            int length = search.sought.length();
            return new Splice(search.start, length, bytes, size - length + bytes.length);
        }
        throw refused(0, "Read the file again, and copy the text exactly, white space included.");
    }

    private static boolean canEncode(Charset charset, String oldText, String newText) {
        return charset.newEncoder().canEncode(oldText) && charset.newEncoder().canEncode(newText);
    }

    private static long maxEncodedSize(String text) {
        return text.chars().mapToLong(c -> c >= 0x80 ? 3 : c == '\n' ? 2 : 1).sum();
    }

    private MikanException refused(int count, String fix) {
        return new MikanException(
                Kind.CONFLICT,
                "The text matches " + count + " times in " + Text.quoted(path) + ", so nothing was changed. " + fix);
    }

    /** Counts overlapping matches too, since either could be the one that was meant. */
    private static final class Search {
        final BytePattern sought;
        int matched;
        int count;
        long start;

        Search(BytePattern sought) {
            this.sought = sought;
        }

        void advance(byte next, long position) {
            matched = sought.advance(matched, next);
            if (matched == sought.length()) {
                count++;
                start = position + 1 - matched;
            }
        }
    }
}
