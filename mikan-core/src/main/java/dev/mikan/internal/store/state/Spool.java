package dev.mikan.internal.store.state;

import static java.util.Objects.requireNonNullElse;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A buffer that is written and then read back, in constant memory. Beyond 64 KiB it uses a temporary file, which is
 * unlinked at once so that a crash leaves nothing behind. Beyond its capacity it keeps the head and the tail, half of
 * the capacity each. It is not thread-safe, and an interrupt does not close it.
 */
public final class Spool extends OutputStream {
    private static final int MAX_MEMORY_BYTES = 64 << 10;

    private final Path directory;
    private final boolean survivesFullDisk;
    private long half;
    private byte[] memory = new byte[0];
    private @Nullable RandomAccessFile file;
    private @Nullable IOException diskFailure;
    private long written;

    private Spool(Path state, long capacity, boolean survivesFullDisk) {
        // The state directory's disk is used, because /tmp is often in memory.
        this.directory = state.resolve("tmp");
        this.half = capacity / 2;
        this.survivesFullDisk = survivesFullDisk;
    }

    /** A spool for input. Writing throws if the disk fails, because input must never be cut. */
    public static Spool forInput(Path state, long capacity) {
        return new Spool(state, capacity, false);
    }

    /**
     * A spool for a command's output. If the disk fails, it goes on in memory with a head and a tail of 64 KiB, so that
     * the command's outcome is not lost.
     */
    public static Spool forOutput(Path state, long capacity) {
        return new Spool(state, capacity, true);
    }

    /** A sentence for the user, if output was dropped because the disk failed. */
    public Optional<String> diskNotice() {
        return Optional.ofNullable(truncated() ? diskFailure : null)
                .map(e -> "Only the first and last 64 KiB of the output were kept, because mikan could not write to its"
                        + " state directory (" + Text.reason(e) + "). Free some space there.");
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
        long end = written + length;
        try {
            if (file == null && diskFailure == null && end > MAX_MEMORY_BYTES) {
                moveToFile();
            }
            store(bytes, offset, length);
        } catch (IOException e) {
            if (!survivesFullDisk) {
                throw PrivateFiles.failure("write a temporary file in", directory, e);
            }
            int rest = (int) (end - written);
            moveToMemory(e);
            write(bytes, offset + length - rest, rest);
        }
    }

    /** Reads what is kept, from byte {@code start} of it on. */
    public InputStream from(long start) {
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
                long at = position < half ? position : storageOffset(position + written - size());
                long contiguous = Math.min(size() - position, (position < half ? half : 2 * half) - at);
                int step = (int) Math.min(length, contiguous);
                if (file == null) {
                    System.arraycopy(memory, (int) at, bytes, offset, step);
                } else {
                    file.seek(at);
                    file.readFully(bytes, offset, step);
                }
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

    /** Where the stream's byte {@code index} is stored, in the file or in memory. The second half is a ring buffer. */
    private long storageOffset(long index) {
        return index < half ? index : half + index % half;
    }

    private void store(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length; ) {
            long at = storageOffset(written);
            int step = (int) Math.min(length - done, 2 * half - at);
            if (file == null) {
                if (at + step > memory.length) {
                    memory = Arrays.copyOf(memory, (int) Math.min(2 * half, 2 * (at + step)));
                }
                System.arraycopy(bytes, offset + done, memory, (int) at, step);
            } else {
                file.seek(at);
                file.write(bytes, offset + done, step);
            }
            done += step;
            written += step;
        }
    }

    /** If it throws, the bytes are still in memory. */
    private void moveToFile() throws IOException {
        Path path;
        try {
            path = Files.createTempFile(PrivateFiles.createDirectories(directory), "spool", null);
        } catch (MikanException e) {
            throw new IOException(Text.reason(requireNonNullElse(e.getCause(), e)), e);
        }
        try (var out = new FileOutputStream(path.toFile())) {
            out.write(memory, 0, (int) size());
            file = new RandomAccessFile(path.toFile(), "rw");
            memory = new byte[0];
        } finally {
            Files.delete(path);
        }
    }

    /** Shrinks the capacity to what memory may hold, and frees the file. */
    private void moveToMemory(IOException cause) {
        int keep = (int) Math.min(half, MAX_MEMORY_BYTES);
        byte[] head = bytes(0, keep);
        byte[] tail = bytes(Math.max(head.length, size() - keep), keep);
        close();
        file = null;
        diskFailure = cause;
        half = keep;
        memory = head;
        written -= tail.length;
        write(tail, 0, tail.length);
    }
}
