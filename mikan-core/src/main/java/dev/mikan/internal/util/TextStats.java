package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.BitSet;

/** Counts the line ends, control characters and encoding faults of a file, and keeps none of it. Close it at the end. */
public final class TextStats extends OutputStream {
    /** The way forward for a file that {@link #isUtf16()}. */
    public static final String UTF_16_FIX = "Convert it first, with a command such as iconv -f UTF-16 -t UTF-8.";

    private final CharsetDecoder decoder = UTF_8.newDecoder();
    private final ByteBuffer undecoded = ByteBuffer.allocate(8192);
    private final CharBuffer decoded = CharBuffer.allocate(8192);
    private final BitSet controls = new BitSet();
    private long size;
    private int firstBytes;
    private char previous = '\n';
    private long lf;
    private long crlf;
    private long wide;
    private long malformed;
    private long firstMalformedLine;

    /** Whether a character is one that text does not show. A CR counts, so leave out the one of a CRLF. */
    public static boolean isControl(int c) {
        return Character.isISOControl(c) && c != '\t' && c != '\n';
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        for (int i = 0; i < length && size + i < 3; i++) {
            firstBytes |= (bytes[offset + i] & 0xff) << (8 * (2 - (int) (size + i)));
        }
        size += length;
        for (int done = 0; done < length; ) {
            int count = Math.min(length - done, undecoded.remaining());
            undecoded.put(bytes, offset + done, count);
            decode(false);
            done += count;
        }
    }

    @Override
    public void close() {
        decode(true);
        if (previous == '\r') {
            controls.set('\r');
        }
    }

    private void decode(boolean atEnd) {
        undecoded.flip();
        for (boolean more = true; more; ) {
            CoderResult result = decoder.decode(undecoded, decoded.clear(), atEnd);
            for (int i = 0; i < decoded.position(); i++) {
                count(decoded.get(i));
            }
            more = result.isError();
            if (more) {
                undecoded.position(undecoded.position() + result.length());
                firstMalformedLine = malformed++ == 0 ? lf + crlf + 1 : firstMalformedLine;
                count('?');
            }
        }
        undecoded.compact();
    }

    private void count(char c) {
        if (c == '\n') {
            crlf += previous == '\r' ? 1 : 0;
            lf += previous == '\r' ? 0 : 1;
        } else if (previous == '\r') {
            controls.set('\r');
        }
        if (c != '\r' && isControl(c)) {
            controls.set(c);
        }
        wide += c >= 0x80 ? 1 : 0;
        previous = c;
    }

    public long size() {
        return size;
    }

    /** A last line counts with or without its end. */
    public long lines() {
        return lf + crlf + (previous == '\n' ? 0 : 1);
    }

    /** Whether a line ends in LF with no CR before it. */
    public boolean hasLf() {
        return lf > 0;
    }

    public boolean hasCrlf() {
        return crlf > 0;
    }

    /** Whether it holds this control character. The CR of a CRLF is none. */
    public boolean hasControl(int c) {
        return controls.get(c);
    }

    public boolean isUtf8() {
        return malformed == 0;
    }

    /** How many characters beyond ASCII are well-formed UTF-8. */
    public long wideCharacters() {
        return wide;
    }

    /** How many byte sequences are not UTF-8. */
    public long malformed() {
        return malformed;
    }

    /** Counted from 1. */
    public long firstMalformedLine() {
        return firstMalformedLine;
    }

    /** Whether it starts with the byte order mark of UTF-8. */
    public boolean hasBom() {
        return firstBytes == 0xefbbbf;
    }

    /** Whether it starts with a byte order mark of UTF-16. */
    public boolean isUtf16() {
        return firstBytes >> 8 == 0xfffe || firstBytes >> 8 == 0xfeff;
    }
}
