package dev.mikan.internal.store.snapshot;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;

/**
 * One file of chunks. A chunk is a part of some file's content, which all of a conversation's snapshots share. Writing a
 * few large files is many times faster than writing one for each chunk.
 *
 * <p>The chunks come first, then a table with a {@link Row} for each, then the number of rows. A reference to a chunk is
 * the pack's number and its row's, so chunks can move within a pack and no manifest changes.
 */
final class Pack implements Closeable {
    static final int ROW_BITS = 16;
    static final int MAX_ROWS = 1 << ROW_BITS;

    private static final int ROW_BYTES = 24;
    private static final String SUFFIX = ".pack";

    /** The length is 0 for a chunk that was dropped. */
    record Row(ChunkHash hash, int offset, int length) {}

    private final Path path;
    private final FileChannel file;
    private final int rows;
    private final long tableAt;

    Pack(Path directory, long number) throws IOException {
        this.path = path(directory, number);
        this.file = FileChannel.open(path);
        try {
            long countAt = file.size() - Integer.BYTES;
            this.rows = read(ByteBuffer.allocate(Integer.BYTES), countAt).getInt(0);
            this.tableAt = countAt - (long) rows * ROW_BYTES;
            if (rows < 0 || rows > MAX_ROWS) {
                throw new DamagedException(path);
            }
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    static Path path(Path directory, long number) {
        return directory.resolve(number + SUFFIX);
    }

    /** Of the packs in a directory, in ascending order. */
    static List<Long> numbers(Path directory) {
        return PrivateFiles.entries(directory).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(name -> name.matches("[0-9]{1,15}\\" + SUFFIX))
                .map(name -> Long.valueOf(name.replace(SUFFIX, "")))
                .sorted()
                .toList();
    }

    Row[] table() throws IOException {
        ByteBuffer table = read(ByteBuffer.allocate(rows * ROW_BYTES), tableAt).flip();
        var all = new Row[rows];
        for (int index = 0; index < rows; index++) {
            all[index] = row(table);
        }
        return all;
    }

    Row row(int index) throws IOException {
        return row(read(ByteBuffer.allocate(ROW_BYTES), tableAt + (long) index * ROW_BYTES)
                .flip());
    }

    private Row row(ByteBuffer table) throws IOException {
        var row = new Row(new ChunkHash(table.getLong(), table.getLong()), table.getInt(), table.getInt());
        if (row.length() < 0 || row.length() > TreeRecord.MAX_PART_BYTES) {
            throw new DamagedException(path);
        }
        return row;
    }

    /** Reads a chunk to the buffer's position, and leaves position and limit at its end. */
    void read(Row row, ByteBuffer into) throws IOException {
        var unused = read(into.limit(into.position() + row.length()), row.offset());
    }

    private ByteBuffer read(ByteBuffer into, long from) throws IOException {
        for (long start = from - into.position(); into.hasRemaining(); ) {
            if (from < 0 || file.read(into, start + into.position()) < 0) {
                throw new DamagedException(path);
            }
        }
        return into;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    /** Writes a pack, or a new version of one. */
    static final class Writer implements Closeable {
        private final Path path;
        private final NewFile file;
        private final ByteArrayOutputStream tableBytes = new ByteArrayOutputStream();
        private final DataOutputStream table = new DataOutputStream(tableBytes);
        private int bytes;

        Writer(Path directory, long number) throws IOException {
            this.path = path(directory, number);
            this.file = new NewFile(path);
        }

        void add(ChunkHash hash, byte[] source, int offset, int length) throws IOException {
            file.out().write(source, offset, length);
            table.writeLong(hash.high());
            table.writeLong(hash.low());
            table.writeInt(bytes);
            table.writeInt(length);
            bytes += length;
        }

        int rows() {
            return table.size() / ROW_BYTES;
        }

        int bytes() {
            return bytes;
        }

        void commit() throws IOException {
            table.writeInt(rows());
            tableBytes.writeTo(file.out());
            var unused = file.commit();
        }

        /**
         * Asks the kernel to forget a committed pack's pages. Few packs are ever read, and those of a large snapshot would
         * push the sandboxes' own files out of the cache. Java cannot call fadvise, and GNU dd can.
         */
        void dropFromCache() {
            try {
                var unused = new ProcessBuilder("dd", "if=" + path, "iflag=nocache", "count=0")
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start()
                        .onExit()
                        .join();
            } catch (IOException noDd) {
                // The kernel drops them when it needs the room.
            }
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }
}
