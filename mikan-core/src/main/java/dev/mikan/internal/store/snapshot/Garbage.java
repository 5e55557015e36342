package dev.mikan.internal.store.snapshot;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Erases what only deleted or unfinished snapshots held. It can be interrupted at any point, and repeated. */
final class Garbage {
    private Garbage() {}

    static void collect(StoredSnapshots stored, List<SavedState> kept) throws IOException {
        Path directory = stored.directory();
        deleteOtherFiles(directory, kept);
        Map<Long, BitSet> usedRows = usedRows(stored, kept);
        // Whole packs go first, which makes room for rewriting the others.
        for (long number : Pack.numbers(directory)) {
            if (!usedRows.containsKey(number)) {
                Files.delete(Pack.path(directory, number));
            }
        }
        for (long number : Pack.numbers(directory)) {
            dropUnused(directory, number, usedRows.getOrDefault(number, new BitSet()));
        }
    }

    private static void deleteOtherFiles(Path directory, List<SavedState> kept) throws IOException {
        String pattern = "{" + PrivateFiles.TEMPORARY_PREFIX + "*,*" + StoredSnapshots.MANIFEST + "}";
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, pattern)) {
            for (Path file : files) {
                if (kept.stream().noneMatch(saved -> file.endsWith(saved.id() + StoredSnapshots.MANIFEST))) {
                    PrivateFiles.delete(file);
                }
            }
        }
    }

    /** By pack number. A damaged manifest fails it, since that may need any chunk once it is mended. */
    private static Map<Long, BitSet> usedRows(StoredSnapshots stored, List<SavedState> kept) throws IOException {
        var used = new HashMap<Long, BitSet>();
        for (SavedState saved : kept) {
            try (Manifest manifest = stored.openManifest(saved.id(), saved.checksum())) {
                while (manifest.hasNext()) {
                    TreeRecord record = manifest.next();
                    if (record.type() == TreeRecord.CHUNK) {
                        used.computeIfAbsent(record.reference() >>> Pack.ROW_BITS, number -> new BitSet())
                                .set((int) (record.reference() % Pack.MAX_ROWS));
                    }
                }
            }
        }
        return used;
    }

    private static void dropUnused(Path directory, long number, BitSet used) throws IOException {
        try (var pack = new Pack(directory, number)) {
            Pack.Row[] table = pack.table();
            if (IntStream.range(0, table.length).allMatch(row -> used.get(row) || table[row].length() == 0)) {
                return;
            }
            ByteBuffer chunk = ByteBuffer.allocate(TreeRecord.MAX_PART_BYTES);
            try (var smaller = new Pack.Writer(directory, number)) {
                for (int row = 0; row < Math.min(used.length(), table.length); row++) {
                    Pack.Row kept = used.get(row) ? table[row] : new Pack.Row(new ChunkHash(0, 0), 0, 0);
                    pack.read(kept, chunk.clear());
                    smaller.add(kept.hash(), chunk.array(), 0, kept.length());
                }
                smaller.commit();
            }
        }
    }
}
