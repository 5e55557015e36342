package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.TextStats;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Keeps a range of lines from a stream of text. Once it has enough, writing throws, to stop the transfer. */
final class LineRange extends OutputStream {
    /** How far to read past the range in order to count the lines of the file. */
    private static final int LOOK_AHEAD_BYTES = 4 << 20;

    private final long firstLine;
    private final int maxLines;
    private final ByteArrayOutputStream kept = new ByteArrayOutputStream();
    private final TextStats stats = new TextStats();
    private long line = 1;
    private boolean insideLine;
    private long bytesPast;

    LineRange(long firstLine, long maxLines) {
        this.firstLine = firstLine;
        this.maxLines = (int) Math.min(maxLines, Excerpt.MAX_LINES);
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        stats.write(bytes, offset, length);
        for (int i = offset; i < offset + length; i++) {
            if (line >= firstLine) {
                if (bytesPast == 0 && line - firstLine < maxLines && kept.size() < Excerpt.MAX_BYTES + 4) {
                    kept.write(bytes[i]);
                } else {
                    bytesPast++;
                }
            }
            insideLine = bytes[i] != '\n';
            line += insideLine ? 0 : 1;
        }
        if (hasEnough()) {
            throw new IOException("The page is full");
        }
    }

    @Override
    public void close() {
        stats.close();
    }

    boolean hasEnough() {
        return bytesPast > LOOK_AHEAD_BYTES;
    }

    /** The lines, with notes on their stand-ins, and on how to go on if there are more. */
    String text() {
        long lines = insideLine ? line : line - 1;
        if (kept.size() == 0) {
            if (firstLine == 1) {
                return "[The file is empty.]";
            }
            throw new MikanException(
                    Kind.INVALID,
                    "The file has only " + lines + " lines. Use a smaller offset than " + firstLine + ".");
        }
        String raw = kept.toString(UTF_8);
        String all = StandIns.showControls(raw);
        String shown = Excerpt.head(all, Excerpt.MAX_BYTES, maxLines);
        if (shown.length() == all.length() && bytesPast == 0) {
            return withNotes(all, raw);
        }
        String whole = shown.substring(0, shown.lastIndexOf('\n') + 1);
        if (whole.isEmpty()) {
            return Excerpt.withNote(withNotes(shown, raw), ReadNotes.cutLine(firstLine));
        }
        long last = firstLine + whole.chars().filter(c -> c == '\n').count() - 1;
        return Excerpt.withNote(
                withNotes(whole, raw), ReadNotes.page(firstLine, last, hasEnough() ? "a large file" : "" + lines));
    }

    /** Says how the page differs from the file's bytes. */
    private String withNotes(String page, String raw) {
        String text = raw.startsWith(page) ? page : Excerpt.withNote(page, ReadNotes.CONTROLS);
        return stats.isUtf8() ? text : Excerpt.withNote(text, ReadNotes.notUtf8(stats.firstMalformedLine()));
    }
}
