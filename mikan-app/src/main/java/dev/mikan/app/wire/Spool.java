package dev.mikan.app.wire;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A buffer that is written and then read back, in constant memory. Beyond 64 KiB it uses a temporary file, which is
 * unlinked at once so that a crash leaves nothing behind. Beyond its capacity it keeps the head and the tail, half of
 * the capacity each. It is not thread-safe, and an interrupt does not close it.
 */
public final class Spool extends OutputStream {
    private static final int MAX_MEMORY_BYTES = 64 << 10;

    private final Path directory;
    private final long half;
    private byte[] memory = new byte[0];
    private @Nullable RandomAccessFile file;
    private long written;

    /**
     * Makes an empty spool.
     *
     * @param state the state directory, whose disk is used because {@code /tmp} is often memory
     */
    public Spool(Path state, long capacity) {
        this.directory = state.resolve("tmp");
        this.half = capacity / 2;
    }

    /** How many bytes were written. */
    public long written() {
        return written;
    }

    /** How many bytes are kept. */
    public long size() {
        return Math.min(written, 2 * half);
    }

    public boolean truncated() {
        return written > size();
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (file == null && written + length <= Math.min(MAX_MEMORY_BYTES, half)) {
            if (written + length > memory.length) {
                memory = Arrays.copyOf(memory, (int) Math.min(MAX_MEMORY_BYTES, 2 * (written + length)));
            }
            System.arraycopy(bytes, offset, memory, (int) written, length);
            written += length;
            return;
        }
        try {
            RandomAccessFile target = file();
            for (int done = 0; done < length; ) {
                long at = fileOffset(written);
                int step = (int) Math.min(length - done, 2 * half - at);
                target.seek(at);
                target.write(bytes, offset + done, step);
                done += step;
                written += step;
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("write a temporary file in", directory, e);
        }
    }

    /** Reads what is kept, from byte {@code start} of it on. */
    public InputStream from(long start) {
        RandomAccessFile source = file;
        if (source == null) {
            return new ByteArrayInputStream(memory, (int) start, (int) (written - start));
        }
        return new InputStream() {
            private long position = start;

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                if (position >= size()) {
                    return length == 0 ? 0 : -1;
                }
                long at = position < half ? position : fileOffset(position + written - size());
                long contiguous = Math.min(size() - position, (position < half ? half : 2 * half) - at);
                int step = (int) Math.min(length, contiguous);
                source.seek(at);
                source.readFully(bytes, offset, step);
                position += step;
                return step;
            }
        };
    }

    /** Up to {@code length} of the kept bytes, from byte {@code start} on. */
    public byte[] bytes(long start, int length) {
        try {
            byte[] bytes = new byte[(int) Math.min(length, size() - start)];
            var unused = from(start).readNBytes(bytes, 0, bytes.length);
            return bytes;
        } catch (IOException e) {
            throw PrivateFiles.failure("read a temporary file in", directory, e);
        }
    }

    /** Frees the file. */
    @Override
    public void close() {
        try {
            if (file != null) {
                file.close();
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("close a temporary file in", directory, e);
        }
    }

    /** The offset in the file of the stream's byte {@code index}. The file's second half is a ring buffer. */
    private long fileOffset(long index) {
        return index < half ? index : half + index % half;
    }

    private RandomAccessFile file() throws IOException {
        if (file == null) {
            Path path = Files.createTempFile(PrivateFiles.createDirectories(directory), "spool", null);
            try {
                file = new RandomAccessFile(path.toFile(), "rw");
            } finally {
                Files.delete(path);
            }
            file.write(memory, 0, (int) written);
            memory = new byte[0];
        }
        return file;
    }
}
