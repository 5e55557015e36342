package dev.mikan.internal.store.snapshot;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/** Reads the {@link TreeRecord records} of one snapshot: those of the directory, then those of the home. */
public final class Manifest implements Closeable {
    private static final int BUFFER_BYTES = 8 << 10;

    private final FileChannel file;
    private final long size;
    private DataInputStream in;
    private long position;

    private Manifest(FileChannel file) throws IOException {
        this.file = file;
        this.size = file.size();
        this.in = stream(file, 0);
    }

    /** Refuses a file that is not as it was written. */
    static Manifest open(Path path, long checksum) throws IOException {
        var file = FileChannel.open(path);
        try {
            var checked = new CheckedInputStream(Channels.newInputStream(file), new CRC32C());
            checked.transferTo(OutputStream.nullOutputStream());
            if (checked.getChecksum().getValue() != checksum) {
                throw new DamagedException(path);
            }
            return new Manifest(file);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    private static DataInputStream stream(FileChannel file, long from) throws IOException {
        return new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(from)), BUFFER_BYTES));
    }

    public boolean hasNext() {
        return position < size;
    }

    public TreeRecord next() throws IOException {
        TreeRecord record = TreeRecord.read(in);
        position += record.length();
        return record;
    }

    public long position() {
        return position;
    }

    /** Goes to an earlier result of {@link #position}. */
    public void seek(long to) throws IOException {
        if (to >= position && to - position < BUFFER_BYTES) {
            in.skipNBytes(to - position);
        } else {
            in = stream(file, to);
        }
        position = to;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
