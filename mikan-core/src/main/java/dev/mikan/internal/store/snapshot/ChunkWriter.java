package dev.mikan.internal.store.snapshot;

import dev.mikan.internal.util.Hex;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Stores the chunks that a conversation's packs lack, in new packs. */
public final class ChunkWriter implements Closeable {
    private static final int PACK_BYTES = 32 << 20;

    /** Left free, or a twentieth of a small disk, so that one conversation's snapshot does not stop the others' work. */
    private static final long RESERVE_BYTES = 256 << 20;

    private final Path directory;
    private final List<Long> existing;
    private final Set<Long> present;
    private final MessageDigest sha256 = Hex.newSha256();
    private @Nullable ChunkIndex index;
    private Pack.@Nullable Writer pack;
    private long number;

    /** The last pack, which goes to disk while the next one is filled. */
    private CompletableFuture<?> committing = CompletableFuture.completedFuture(true);

    ChunkWriter(Path directory) {
        this.directory = directory;
        this.existing = Pack.numbers(directory);
        this.present = new HashSet<>(existing);
        // By the clock, so that the number of a pack that was lost never comes to mean other chunks.
        this.number = Math.max(existing.isEmpty() ? 0 : existing.getLast(), System.currentTimeMillis());
    }

    /** Whether the pack of a {@link TreeRecord#CHUNK} is there. Its content is not checked. */
    public boolean holds(TreeRecord chunk) {
        return present.contains(chunk.reference() >>> Pack.ROW_BITS);
    }

    /** Stores a {@link TreeRecord#CONTENT}, and returns the {@link TreeRecord#CHUNK} that stands for it. */
    public TreeRecord store(TreeRecord part) throws IOException {
        byte[] bytes = part.payload().array();
        int length = bytes.length - Long.BYTES;
        ChunkHash hash = ChunkHash.of(sha256, bytes, Long.BYTES, length);
        ChunkIndex known = index();
        long reference = known.find(hash);
        if (reference == ChunkIndex.NONE) {
            Pack.Writer writer = writer();
            reference = number << Pack.ROW_BITS | writer.rows();
            writer.add(hash, bytes, Long.BYTES, length);
            known.add(hash, reference);
        }
        return TreeRecord.of(TreeRecord.CHUNK, part.offset(), reference, length);
    }

    private ChunkIndex index() throws IOException {
        if (index == null) {
            index = new ChunkIndex();
            for (long packNumber : existing.reversed()) {
                addTo(index, packNumber);
            }
        }
        return index;
    }

    private void addTo(ChunkIndex known, long packNumber) throws IOException {
        try (var old = new Pack(directory, packNumber)) {
            Pack.Row[] table = old.table();
            for (int row = 0; row < table.length; row++) {
                if (table[row].length() > 0) {
                    known.add(table[row].hash(), packNumber << Pack.ROW_BITS | row);
                }
            }
        } catch (DamagedException e) {
            // Its chunks are stored again when they come.
        }
    }

    private Pack.Writer writer() throws IOException {
        if (pack != null && (pack.bytes() >= PACK_BYTES || pack.rows() == Pack.MAX_ROWS)) {
            commitInBackground(pack);
        }
        if (pack == null) {
            FileStore disk = Files.getFileStore(directory);
            if (disk.getUsableSpace() < Math.min(RESERVE_BYTES, disk.getTotalSpace() / 20)) {
                throw new IOException("the disk is nearly full");
            }
            pack = new Pack.Writer(directory, ++number);
            present.add(number);
        }
        return pack;
    }

    private void commitInBackground(Pack.Writer full) throws IOException {
        awaitCommit();
        pack = null;
        committing = CompletableFuture.runAsync(
                () -> {
                    try (full) {
                        full.commit();
                        if (full.bytes() >= PACK_BYTES) {
                            full.dropFromCache();
                        }
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                work -> Thread.ofPlatform().daemon().name("mikan-pack").start(work));
    }

    private void awaitCommit() throws IOException {
        try {
            committing.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof UncheckedIOException failure ? failure.getCause() : new IOException(e);
        }
    }

    /** Returns when all chunks so far are on disk. */
    public void commit() throws IOException {
        if (pack != null) {
            commitInBackground(pack);
        }
        awaitCommit();
    }

    @Override
    public void close() throws IOException {
        var unused = committing.exceptionally(reported -> null).join();
        if (pack != null) {
            pack.close();
        }
    }
}
