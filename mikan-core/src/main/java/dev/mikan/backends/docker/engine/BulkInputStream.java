package dev.mikan.backends.docker.engine;

import java.io.IOException;
import java.io.InputStream;

/** A stream whose subclasses implement only the array read. Closing it leaves the underlying stream open. */
abstract class BulkInputStream extends InputStream {
    @Override
    public abstract int read(byte[] bytes, int offset, int length) throws IOException;

    @Override
    public final int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }
}
