package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.internal.store.snapshot.ChunkReader;
import dev.mikan.internal.store.snapshot.Manifest;
import dev.mikan.internal.store.snapshot.TreeRecord;
import dev.mikan.spi.FileAccess;
import java.io.IOException;
import java.util.BitSet;

/** Builds a snapshot's trees beside the live ones, and then swaps them in. */
final class Staging {
    private final FileAccess access;
    private final TreeHelper helper;
    private final String key;
    private final ProgressReporter progress;
    private int files;

    Staging(FileAccess access, TreeHelper helper, String key, ProgressReporter progress) {
        this.access = access;
        this.helper = helper;
        this.key = key;
        this.progress = progress;
    }

    /**
     * Returns when the new trees are on disk. The live ones are as they were.
     *
     * @param unchanged the files to link from the live trees, as {@link UnchangedFiles} numbers them
     */
    void build(Manifest manifest, ChunkReader chunks, BitSet unchanged) throws IOException {
        clear();
        manifest.seek(0);
        files = 0;
        for (SnapshotTree tree : SnapshotTree.values()) {
            progress.step("Rebuilding " + tree.label);
            helper.startBuild(
                    tree.in(access),
                    tree.staging(key).built(),
                    tree.staging(key).links());
            sendTree(manifest, chunks, unchanged);
            helper.remove(tree.in(access), tree.staging(key).links());
        }
        progress.step("Writing the files to disk");
        for (SnapshotTree tree : SnapshotTree.values()) {
            helper.sync(tree.in(access));
        }
    }

    private void sendTree(Manifest manifest, ChunkReader chunks, BitSet unchanged) throws IOException {
        long depth = 0;
        do {
            TreeRecord record = manifest.next();
            if (record.isFile()) {
                sendFile(record, manifest, chunks, unchanged.get(files++));
            } else {
                helper.send(record);
                depth += record.isDirectory() ? 1 : record.type() == TreeRecord.LEAVE ? -1 : 0;
            }
        } while (depth > 0);
    }

    private void sendFile(TreeRecord file, Manifest rest, ChunkReader chunks, boolean unchanged) throws IOException {
        helper.send(unchanged ? file.withFlags(TreeRecord.UNCHANGED) : file);
        progress.add(1, 0);
        TreeRecord record = rest.next();
        for (; record.type() != TreeRecord.LEAVE; record = rest.next()) {
            if (!unchanged) {
                helper.send(chunks.load(record));
            }
            progress.add(0, record.chunkBytes());
        }
        if (!unchanged) {
            helper.send(record);
        }
    }

    /** It can be repeated from any point. */
    void swap() throws IOException {
        for (SnapshotTree tree : SnapshotTree.values()) {
            progress.step("Swapping " + tree.label);
            helper.swap(
                    tree.in(access),
                    tree.staging(key).built(),
                    tree.staging(key).old(),
                    tree.own);
        }
    }

    /** Deletes all but the live trees. */
    void clear() throws IOException {
        for (SnapshotTree tree : SnapshotTree.values()) {
            for (String name : tree.staging(key).all()) {
                helper.remove(tree.in(access), name);
            }
        }
    }
}
