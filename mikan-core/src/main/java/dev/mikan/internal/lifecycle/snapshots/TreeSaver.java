package dev.mikan.internal.lifecycle.snapshots;

import static java.util.Objects.requireNonNull;

import dev.mikan.internal.store.snapshot.ChunkWriter;
import dev.mikan.internal.store.snapshot.Manifest;
import dev.mikan.internal.store.snapshot.NewFile;
import dev.mikan.internal.store.snapshot.TreeRecord;
import dev.mikan.spi.FileAccess;
import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One pass over a conversation's trees, which writes a manifest. Only the files that an earlier manifest lacks are read. */
final class TreeSaver {
    /** @param doubts {@link TreeRecord#CHANGED} and {@link TreeRecord#OPEN_FOR_WRITING}, if they apply to anything */
    record Pass(long checksum, long bytes, int doubts) {}

    /** In the target of a link to a delivered credential. The next command makes the links that the vault calls for. */
    private static final String CREDENTIAL = "/mikan-credential-";

    private static final int MAX_NAME_BYTES = 255;
    private static final int MAX_TARGET_BYTES = 4095;

    private final TreeHelper helper;
    private final ChunkWriter chunks;
    private final @Nullable Manifest earlier;
    private final OutputStream manifest;
    private final ProgressReporter progress;
    private long bytes;

    private TreeSaver(
            TreeHelper helper,
            ChunkWriter chunks,
            @Nullable Manifest earlier,
            OutputStream out,
            ProgressReporter progress) {
        this.helper = helper;
        this.chunks = chunks;
        this.earlier = earlier;
        this.manifest = out;
        this.progress = progress;
    }

    static Pass save(
            FileAccess access,
            TreeHelper helper,
            ChunkWriter chunks,
            @Nullable Manifest earlier,
            NewFile manifest,
            ProgressReporter progress)
            throws IOException {
        var saver = new TreeSaver(helper, chunks, earlier, manifest.out(), progress);
        int doubts = 0;
        long nextTree = 0;
        for (SnapshotTree tree : SnapshotTree.values()) {
            progress.step("Saving " + tree.label);
            if (earlier != null) {
                earlier.seek(nextTree);
                saver.tellKnownFiles(earlier);
                nextTree = earlier.position();
            }
            helper.startScan(tree.in(access), tree.own);
            doubts |= saver.storeScan();
        }
        progress.step("Writing the snapshot to disk");
        chunks.commit();
        return new Pass(manifest.commit(), saver.bytes, doubts);
    }

    /** Reads one tree. A file's token is where its chunks begin. A file that was in doubt must be read again. */
    private void tellKnownFiles(Manifest known) throws IOException {
        long depth = 0;
        do {
            TreeRecord record = known.next();
            if (record.isFile()) {
                long token = known.position();
                boolean stored = true;
                TreeRecord last = known.next();
                for (; last.type() != TreeRecord.LEAVE; last = known.next()) {
                    stored &= chunks.holds(last);
                }
                if (stored && last.flags() == 0) {
                    helper.know(record, token);
                }
            } else {
                depth += record.isDirectory() ? 1 : record.type() == TreeRecord.LEAVE ? -1 : 0;
            }
        } while (depth > 0);
    }

    private int storeScan() throws IOException {
        write(helper.read(), TreeRecord::isDirectory);
        for (long depth = 1; depth > 0; ) {
            TreeRecord record = helper.read();
            if (record.type() == TreeRecord.LEAVE) {
                record.writeTo(manifest);
                depth--;
            } else if (!record.isSymbolicLink() || !record.names().contains(CREDENTIAL)) {
                write(record.asStored(), TreeSaver::isEntryBelowTop);
                if (record.isDirectory()) {
                    depth++;
                } else if (record.isFile()) {
                    storeContent(record);
                }
            }
        }
        TreeRecord done = helper.read();
        expect(done.type() == TreeHelper.DONE);
        return done.flags();
    }

    private void storeContent(TreeRecord file) throws IOException {
        boolean unchanged = file.has(TreeRecord.UNCHANGED);
        if (unchanged) {
            expect(earlier != null);
            requireNonNull(earlier).seek(file.token());
        }
        progress.add(1, 0);
        while (true) {
            TreeRecord record = unchanged ? requireNonNull(earlier).next() : helper.read();
            if (record.type() == TreeRecord.LEAVE) {
                record.writeTo(manifest);
                return;
            }
            expect(record.type() == (unchanged ? TreeRecord.CHUNK : TreeRecord.CONTENT));
            TreeRecord chunk = unchanged ? record : chunks.store(record);
            chunk.writeTo(manifest);
            bytes += chunk.chunkBytes();
            progress.add(0, chunk.chunkBytes());
        }
    }

    private void write(TreeRecord record, Predicate<TreeRecord> isValid) throws IOException {
        expect(isValid.test(record));
        record.writeTo(manifest);
    }

    /** A helper in a container was started by its image's shell, and one on the host may later make these files. */
    private static boolean isEntryBelowTop(TreeRecord record) {
        if (record.type() != TreeRecord.ENTRY) {
            return false;
        }
        String names = record.names();
        int end = names.indexOf('\0');
        String name = names.substring(0, Math.max(end, 0));
        int targetEnd = record.isSymbolicLink() ? names.indexOf('\0', end + 1) : end;
        return !name.isEmpty()
                && end <= MAX_NAME_BYTES
                && !name.contains("/")
                && !name.equals(".")
                && !name.equals("..")
                && targetEnd == names.length() - 1
                && targetEnd - end <= MAX_TARGET_BYTES + 1;
    }

    private static void expect(boolean condition) throws IOException {
        if (!condition) {
            throw new IOException("mikan's helper described an impossible tree");
        }
    }
}
