package dev.mikan.app.mcp;

import dev.mikan.app.wire.WireJson;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;

/** One line of a larger stream, so that it can be parsed without being held. Past the size limit it ends early. */
final class LineInput extends InputStream {
    private final BufferedInputStream in;
    private long length;
    private boolean blank = true;
    private boolean ended;
    private boolean last;

    LineInput(BufferedInputStream in) {
        this.in = in;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] bytes, int offset, int maxLength) throws IOException {
        return isTooLong() ? -1 : readUnlimited(bytes, offset, maxLength);
    }

    /** Skips to the next line. Call it before the methods below, which otherwise see only what was read so far. */
    void skipRest() throws IOException {
        for (byte[] buffer = new byte[8192]; !ended; ) {
            var unused = readUnlimited(buffer, 0, buffer.length);
        }
    }

    boolean isTooLong() {
        return length > WireJson.MAX_BYTES;
    }

    boolean isBlank() {
        return blank;
    }

    boolean isLast() {
        return last;
    }

    private int readUnlimited(byte[] bytes, int offset, int maxLength) throws IOException {
        if (ended) {
            return -1;
        }
        in.mark(maxLength);
        int count = in.read(bytes, offset, maxLength);
        last = count < 0;
        ended = last;
        for (int i = 0; i < count; i++) {
            if (bytes[offset + i] == '\n') {
                in.reset();
                in.skipNBytes(i + 1);
                ended = true;
                return i + 1;
            }
            blank &= Character.isWhitespace(bytes[offset + i] & 0xff);
            length++;
        }
        return count;
    }
}
