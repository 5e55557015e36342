package dev.mikan.internal.store.snapshot;

import java.nio.ByteBuffer;
import java.security.MessageDigest;

/** The first 128 bits of a chunk's SHA-256. No chunk is shared between conversations, so none can forge another's. */
record ChunkHash(long high, long low) {
    static ChunkHash of(MessageDigest sha256, byte[] source, int offset, int length) {
        sha256.update(source, offset, length);
        ByteBuffer digest = ByteBuffer.wrap(sha256.digest());
        return new ChunkHash(digest.getLong(), digest.getLong());
    }
}
