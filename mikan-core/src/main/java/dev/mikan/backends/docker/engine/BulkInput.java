package dev.mikan.backends.docker.engine;

import java.io.IOException;
import java.io.InputStream;

/** A stream that needs only its array read written. Closing it leaves the stream beneath open. */
abstract class BulkInput extends InputStream {
    @Override
    public abstract int read(byte[] bytes, int offset, int length) throws IOException;

    @Override
    public final int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }
}
