package dev.mikan.internal.store.snapshot;

import dev.mikan.internal.util.Hex;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.Map;

/** Reads chunks, and checks each against its hash. */
public final class ChunkReader implements Closeable {
    private static final int MAX_OPEN_PACKS = 64;

    private final Path directory;
    private final MessageDigest sha256 = Hex.newSha256();
    private final Map<Long, Pack> open = new HashMap<>();
    private final byte[] bytes = new byte[Long.BYTES + TreeRecord.MAX_PART_BYTES];
    private final ByteBuffer payload = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);

    ChunkReader(Path directory) {
        this.directory = directory;
    }

    /** The {@link TreeRecord#CONTENT} that a {@link TreeRecord#CHUNK} stands for. It is valid until the next call. */
    public TreeRecord load(TreeRecord chunk) throws IOException {
        long number = chunk.reference() >>> Pack.ROW_BITS;
        Pack pack = pack(number);
        Pack.Row row = pack.row((int) (chunk.reference() % Pack.MAX_ROWS));
        pack.read(row, payload.clear().putLong(chunk.offset()));
        if (row.length() != chunk.chunkBytes()
                || !ChunkHash.of(sha256, bytes, Long.BYTES, row.length()).equals(row.hash())) {
            throw new DamagedException(Pack.path(directory, number));
        }
        return new TreeRecord(TreeRecord.CONTENT, 0, payload);
    }

    private Pack pack(long number) throws IOException {
        Pack pack = open.get(number);
        if (pack == null) {
            if (open.size() == MAX_OPEN_PACKS) {
                close();
            }
            try {
                pack = new Pack(directory, number);
            } catch (NoSuchFileException e) {
                throw new DamagedException(Pack.path(directory, number));
            }
            open.put(number, pack);
        }
        return pack;
    }

    @Override
    public void close() throws IOException {
        for (Pack pack : open.values()) {
            pack.close();
        }
        open.clear();
    }
}
