package dev.mikan.backends.docker.engine;

import java.io.ByteArrayInputStream;
import java.util.Random;

/** Gives its bytes in pieces of random size, as a socket may. */
final class Trickle extends BulkInputStream {
    private final ByteArrayInputStream bytes;
    private final Random random;

    Trickle(byte[] bytes, long seed) {
        this.bytes = new ByteArrayInputStream(bytes);
        this.random = new Random(seed);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) {
        return bytes.read(buffer, offset, Math.min(length, 1 + random.nextInt(1 << random.nextInt(19))));
    }
}
