package dev.mikan.app.preview;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/** Reads a stream through a buffer that grows while reads fill it. Small responses stay cheap, and large ones go fast. */
final class ReadBuffer {
    private static final int MIN_BYTES = 8 << 10;
    private static final int MAX_BYTES = 128 << 10;

    private final InputStream in;
    private byte[] bytes = new byte[MIN_BYTES];
    private int count;

    ReadBuffer(InputStream in) {
        this.in = in;
    }

    /** Waits for some bytes, which are valid until the next call. The result is empty only at the end. */
    ByteBuffer read() throws IOException {
        if (count == bytes.length && count < MAX_BYTES) {
            bytes = new byte[2 * count];
        }
        count = Math.max(0, in.read(bytes));
        return ByteBuffer.wrap(bytes, 0, count);
    }
}
