package dev.mikan.internal.guest.shell;

import dev.mikan.internal.util.Monitor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Reads a command's input ahead, within a bound, so that a stream of small reads still travels in large blocks. */
final class StdinBuffer implements AutoCloseable {
    private static final int READ_BYTES = 64 << 10;
    private static final int BLOCK_BYTES = 1 << 20;

    private final Monitor monitor = new Monitor();
    private final ByteArrayOutputStream buffered = new ByteArrayOutputStream();
    private boolean endOfInput;
    private boolean closed;
    private volatile @Nullable Throwable failure;

    /** Starts to read. A read that blocks is left to end by itself, because the stream is the caller's. */
    void readFrom(InputStream source) {
        Thread.startVirtualThread(() -> {
            try {
                var buffer = new byte[READ_BYTES];
                while (awaitRoom()) {
                    int count = source.read(buffer);
                    monitor.change(count < 0 ? () -> endOfInput = true : () -> buffered.write(buffer, 0, count));
                }
            } catch (Throwable e) {
                monitor.change(() -> failure = e);
            }
        });
    }

    /** Waits for the next block. It is empty at the end of the input, and after {@link #close()}. */
    byte[] next() throws IOException {
        monitor.await(() -> buffered.size() > 0 || endOfInput || closed || failure != null);
        Throwable failed = failure;
        if (failed != null) {
            throw asIoException(failed);
        }
        return monitor.call(() -> {
            byte[] block = closed ? new byte[0] : buffered.toByteArray();
            monitor.change(buffered::reset);
            return block;
        });
    }

    /** An Error is named with its class, because its message alone says little. */
    static IOException asIoException(Throwable failure) {
        return switch (failure) {
            case IOException known -> known;
            case Error error -> new IOException(error);
            default -> new IOException(failure.getMessage(), failure);
        };
    }

    @Override
    public void close() {
        monitor.change(() -> closed = true);
    }

    private boolean awaitRoom() {
        monitor.await(() -> buffered.size() <= BLOCK_BYTES - READ_BYTES || closed);
        return monitor.call(() -> !closed && !endOfInput);
    }
}
