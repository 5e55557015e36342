package dev.mikan.internal.lifecycle.snapshots;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.internal.store.snapshot.Manifest;
import dev.mikan.internal.store.snapshot.TreeRecord;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.LongStream;

/** Finds the files that a restore can keep, because the live tree has them at the same path and in the same state. */
final class UnchangedFiles {
    /** The helper keeps only this many of the live tree's directories open. */
    private static final int MAX_DEPTH = 63;

    /** Bounds the memory. Files past it are written anew. */
    private static final int MAX_FILES = 1 << 20;

    private static final long NEVER_KEPT = 0;

    private UnchangedFiles() {}

    /** By their number among the files of {@code wanted}. Both manifests are read to their ends. */
    static BitSet find(Manifest wanted, Manifest live) throws IOException {
        long[] present = digests(live);
        Arrays.sort(present);
        long[] digests = digests(wanted);
        var unchanged = new BitSet();
        for (int file = 0; file < digests.length; file++) {
            unchanged.set(file, digests[file] != NEVER_KEPT && Arrays.binarySearch(present, digests[file]) >= 0);
        }
        return unchanged;
    }

    /** Of each file's path, attributes and chunks. Equal content has equal chunks, since they are stored once. */
    private static long[] digests(Manifest manifest) throws IOException {
        MessageDigest sha256 = Hex.newSha256();
        LongStream.Builder digests = LongStream.builder();
        // For each depth, the digest of the path down to there. The first tells the trees apart.
        var paths = new byte[MAX_DEPTH + 1][];
        byte trees = 0;
        int depth = 0;
        for (int files = 0; manifest.hasNext() && files < MAX_FILES; ) {
            TreeRecord record = manifest.next();
            if (depth == 0) {
                paths[0] = new byte[] {trees++};
            }
            if (record.type() == TreeRecord.LEAVE) {
                depth--;
            } else if (record.isDirectory()) {
                if (++depth <= MAX_DEPTH) {
                    sha256.update(paths[depth - 1]);
                    paths[depth] = sha256.digest(record.names().getBytes(ISO_8859_1));
                }
            } else if (record.isFile()) {
                sha256.update(paths[Math.min(depth, MAX_DEPTH)]);
                long digest = digest(sha256, record, manifest);
                digests.add(depth > MAX_DEPTH || record.has(TreeRecord.HAS_LINKS) ? NEVER_KEPT : digest);
                files++;
            }
        }
        return digests.build().toArray();
    }

    private static long digest(MessageDigest sha256, TreeRecord file, Manifest rest) throws IOException {
        sha256.update(file.names().getBytes(ISO_8859_1));
        sha256.update(file.attributes());
        for (TreeRecord chunk = rest.next(); chunk.type() != TreeRecord.LEAVE; chunk = rest.next()) {
            sha256.update(chunk.payload().array());
        }
        return ByteBuffer.wrap(sha256.digest()).getLong();
    }
}
