package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.internal.util.BytePattern;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextStats;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Finds the bytes that an edit replaces. The file is written to this stream, which keeps none of its text.
 *
 * <p>LF and CRLF match each other, and the new text gets the line ends of the lines that it replaces. Only an edit whose
 * two texts differ in nothing but CRs is taken literally, since it is about line ends. The text is sought as UTF-8, and in
 * a file that is not UTF-8 as Latin-1 too. {@link EditEncoding} says how the new text may be written.
 */
final class TextEdit extends OutputStream {
    private static final int MAX_LINES_NAMED = 10;

    /** Puts {@code bytes} in place of the {@code length} bytes at {@code offset}. */
    @SuppressWarnings("ArrayRecordComponent")
    record Splice(int offset, int length, byte[] bytes) {}

    /** The {@code length} bytes at {@code offset} of the file. They begin in {@code line}, counted from 0. */
    private record Match(int offset, int length, int line) {}

    private final EditRequest request;
    private final String oldText;
    private final String newText;
    private final boolean literal;
    private final List<Search> searches = new ArrayList<>();
    private final TextStats stats = new TextStats();
    private final EditEncoding encoding = new EditEncoding(stats);

    /** Which lines end in CRLF. */
    private final BitSet crlfLines = new BitSet();

    /** Offsets in the file that lie between two bytes of a masked value. */
    private final BitSet insideValues = new BitSet();

    private final OutputStream valueFinder;

    /** Offsets in the file of bytes that look like ASCII, but may be the second of a character. */
    private final BitSet possibleSecondBytes = new BitSet();

    // A position, unlike an offset, counts each CRLF as one byte.
    private final BitSet lineEnds = new BitSet();
    private int position;
    private int lines;
    private int crs;
    private byte previous;
    private boolean heldCr;

    TextEdit(EditRequest request) {
        this.request = request;
        this.oldText = request.oldText();
        this.newText = request.newText();
        if (oldText.isEmpty()) {
            throw new MikanException(Kind.INVALID, "The text to replace is empty. Give some, or write the whole file.");
        }
        if (!canEncode(UTF_8, oldText) || !canEncode(UTF_8, newText)) {
            throw new MikanException(
                    Kind.INVALID, "The old or the new text holds half of a surrogate pair. Give whole characters.");
        }
        this.valueFinder = request.mask()
                .<OutputStream>map(mask -> mask.wrap(
                        OutputStream.nullOutputStream(),
                        (label, start, end, value) -> insideValues.set((int) start + 1, (int) end)))
                .orElseGet(OutputStream::nullOutputStream);
        this.literal = !oldText.equals(newText) && oldText.replace("\r", "").equals(newText.replace("\r", ""));
        seek(oldText, newText);
        if (!literal && oldText.endsWith("\r")) {
            // That may be half of a CRLF, which has to stay whole.
            seek(oldText + "\n", newText + "\n");
        }
    }

    private void seek(String from, String to) {
        searches.add(new Search(from, to, UTF_8));
        if (!isAscii(from) && canEncode(ISO_8859_1, from)) {
            searches.add(new Search(from, to, ISO_8859_1));
        }
    }

    /** About how much heap an edit needs. Each form of the old text has a table of four times its size. */
    static long heapBytes(String oldText, String newText) {
        int forms = (isAscii(oldText) ? 1 : 2) * (oldText.endsWith("\r") ? 2 : 1);
        return (5L * forms + 2) * maxEncodedSize(oldText) + 3 * maxEncodedSize(newText);
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (stats.size() + length > Result.MAX_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    Text.quoted(request.path()) + " is over the edit limit of 16 MiB. Use a command such as sed.");
        }
        stats.write(bytes, offset, length);
        try {
            valueFinder.write(bytes, offset, length);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        for (int i = offset; i < offset + length; i++) {
            if (heldCr && bytes[i] == '\n') {
                crlfLines.set(lines);
                crs++;
            } else if (heldCr) {
                advance((byte) '\r');
            }
            heldCr = bytes[i] == '\r' && !literal;
            if (!heldCr) {
                advance(bytes[i]);
            }
        }
    }

    private void advance(byte next) {
        encoding.add(next);
        if (next == '\n') {
            lineEnds.set(position);
            lines++;
        } else if (previous < 0 && next >= '@') {
            // In Shift-JIS, GBK and Big5, the second byte of a character can look like ASCII.
            possibleSecondBytes.set(position + crs);
        }
        previous = next;
        position++;
        for (int i = 0; i < searches.size(); i++) {
            searches.get(i).advance(next);
        }
    }

    int size() {
        return (int) stats.size();
    }

    /**
     * Gives the changes in order and returns their number, once the whole file has been written. Refuses several matches,
     * unless the request is for all.
     */
    int finish(Consumer<Splice> target) {
        if (heldCr) {
            advance((byte) '\r');
        }
        stats.close();
        try {
            valueFinder.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // With no byte order mark, UTF-16 has NULs between its letters, so only a single one can match.
        if (stats.isUtf16() || (stats.hasControl(0) && oldText.length() == 1 && newText.length() != 1)) {
            throw refused("it is UTF-16" + (stats.isUtf16() ? "" : " or binary") + ". " + TextStats.UTF_16_FIX);
        }
        Search search = searches.stream().filter(Search::isFound).findFirst().orElse(null);
        if (search == null) {
            return 0;
        }
        byte[] replacement = search.replacement();
        Iterator<Match> matches = (request.all() ? search.matches() : Stream.of(search.onlyMatch())).iterator();
        int count = 0;
        for (int end = 0; matches.hasNext(); ) {
            Match match = matches.next();
            if (match.offset() >= end) {
                target.accept(search.splice(match, replacement));
                end = match.offset() + match.length();
                count++;
            }
        }
        return count;
    }

    private static boolean isAscii(String text) {
        return text.chars().allMatch(c -> c < 0x80);
    }

    private static boolean canEncode(Charset charset, String text) {
        return charset.newEncoder().canEncode(text);
    }

    private static long maxEncodedSize(String text) {
        return text.chars().mapToLong(c -> c >= 0x80 ? 3 : c == '\n' ? 2 : 1).sum();
    }

    private static int countLineEnds(String text, int from) {
        return (int) text.chars().skip(from).filter(c -> c == '\n').count();
    }

    private MikanException refused(String causeAndFix) {
        return new MikanException(Kind.CONFLICT, "Could not edit " + Text.quoted(request.path()) + ": " + causeAndFix);
    }

    private MikanException notUtf8(String risk) {
        return refused("it is not UTF-8 (see line " + stats.firstMalformedLine() + "), and " + risk
                + ", or convert the file first, with a command such as iconv -f ENCODING -t UTF-8.");
    }

    /** Turns positions, in rising order, into offsets and lines. */
    private final class Cursor {
        int line;
        private int crsBefore;
        private int nextLineEnd = lineEnds.nextSetBit(0);

        int moveTo(int target) {
            for (; nextLineEnd >= 0 && nextLineEnd < target; nextLineEnd = lineEnds.nextSetBit(nextLineEnd + 1)) {
                crsBefore += crlfLines.get(line++) ? 1 : 0;
            }
            return target + crsBefore;
        }
    }

    /** The search for one form of the old text. It counts overlapping matches too, since either could be the one meant. */
    private final class Search {
        private final BytePattern sought;
        private final BitSet starts = new BitSet();
        private final String given;
        private final String to;
        private final Charset charset;
        private final int oldEnds;
        private final int newEnds;

        /** How many line ends lie in the part at the end that the edit leaves as it is. */
        private final int keptEnds;

        private int matched;

        Search(String oldForm, String newForm, Charset charset) {
            String from = literal ? oldForm : oldForm.replace("\r\n", "\n");
            this.given = oldForm;
            this.to = literal ? newForm : newForm.replace("\r\n", "\n");
            this.charset = charset;
            this.sought = new BytePattern(from.getBytes(charset));
            int same = 0;
            while (same < Math.min(from.length(), to.length())
                    && from.charAt(from.length() - 1 - same) == to.charAt(to.length() - 1 - same)) {
                same++;
            }
            this.oldEnds = countLineEnds(from, 0);
            this.newEnds = countLineEnds(to, 0);
            this.keptEnds = countLineEnds(from, from.length() - same);
        }

        void advance(byte next) {
            matched = sought.advance(matched, next);
            if (matched == sought.length()) {
                starts.set(position - matched);
            }
        }

        Stream<Match> matches() {
            var start = new Cursor();
            var end = new Cursor();
            return starts.stream()
                    .mapToObj(at -> {
                        int offset = start.moveTo(at);
                        return new Match(offset, end.moveTo(at + sought.length()) - offset, start.line);
                    })
                    .filter(match ->
                            !insideValues.get(match.offset()) && !insideValues.get(match.offset() + match.length()));
        }

        /** A byte or two of Latin-1 also occur inside the characters of other encodings. */
        boolean isFound() {
            return matches().findAny().isPresent()
                    && (charset.equals(UTF_8)
                            || encoding.charset().equals(Optional.of(ISO_8859_1))
                            || (!stats.isUtf8() && sought.length() > 2));
        }

        /** Of matches that differ in their line ends, the one that has the old text's is meant. */
        Match onlyMatch() {
            int count = (int) matches().count();
            List<Match> firstMatches = matches().limit(MAX_LINES_NAMED).toList();
            List<Match> exact = firstMatches.stream().filter(this::hasGivenEnds).toList();
            if (count == 1 || (count == firstMatches.size() && exact.size() == 1)) {
                return (count == 1 ? firstMatches : exact).getFirst();
            }
            List<String> numbers = firstMatches.stream()
                    .map(match -> String.valueOf(match.line() + 1))
                    .distinct()
                    .toList();
            throw request.mismatch(
                    count,
                    (numbers.size() == 1 ? "See line " : "See lines ")
                            + String.join(", ", numbers)
                            + (count > MAX_LINES_NAMED ? " and on" : "")
                            + ". Add the lines around it, so that it matches once, or use replaceAll to change each.");
        }

        private boolean hasGivenEnds(Match match) {
            int line = match.line();
            for (int end = given.indexOf('\n'); end >= 0; end = given.indexOf('\n', end + 1)) {
                if (crlfLines.get(line++) != given.startsWith("\r", end - 1)) {
                    return false;
                }
            }
            return true;
        }

        /** The new text in the file's encoding. An old text beyond ASCII has shown which that is. */
        byte[] replacement() {
            String text = keepsGivenEnds() && given.equals(oldText) ? newText : to;
            Optional<Charset> known = isAscii(given) && !isAscii(text) ? encoding.charset() : Optional.of(charset);
            return text.getBytes(known.filter(found -> canEncode(found, text))
                    .orElseThrow(() -> notUtf8("the new text could give it a second encoding. Keep to ASCII")));
        }

        /**
         * A file with no line end has no habit to follow, and a binary one has no lines. A program, unlike a model, means the
         * CRLF that it brings into a file that has none.
         */
        private boolean keepsGivenEnds() {
            return literal
                    || lines == 0
                    || (stats.hasControl(0) && oldEnds == 0 && !stats.isUtf8())
                    || (request.mask().isEmpty() && !stats.hasCrlf() && !oldText.contains("\r\n"));
        }

        Splice splice(Match match, byte[] replacement) {
            if (possibleSecondBytes.get(match.offset()) && encoding.charset().isEmpty()) {
                throw notUtf8("a match may begin inside a character. Start the text at a space or a line's start");
            }
            if (keepsGivenEnds() || newEnds == 0 || !stats.hasCrlf()) {
                return new Splice(match.offset(), match.length(), replacement);
            }
            var bytes = new ByteArrayOutputStream(replacement.length + newEnds);
            int index = 0;
            for (byte next : replacement) {
                if (next == '\n' && crlfLines.get(Math.min(match.line() + replacedEnd(index++), lines - 1))) {
                    bytes.write('\r');
                }
                bytes.write(next);
            }
            return new Splice(match.offset(), match.length(), bytes.toByteArray());
        }

        /** Which of the old text's line ends a new one copies: the same, counted from the start or else from the end. */
        private int replacedEnd(int index) {
            return newEnds - index <= keptEnds ? oldEnds - (newEnds - index) : Math.min(index, oldEnds - keptEnds);
        }
    }
}
