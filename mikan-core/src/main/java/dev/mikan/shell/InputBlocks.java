package dev.mikan.shell;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Reads a command's input ahead, within a bound, so that a stream of small reads still travels in large blocks. */
final class InputBlocks implements AutoCloseable {
    private static final int READ_BYTES = 64 << 10;
    private static final int BLOCK_BYTES = 1 << 20;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final ByteArrayOutputStream waiting = new ByteArrayOutputStream();
    private boolean finished;
    private boolean closed;
    private @Nullable Exception failure;

    /** Starts to read. A read that blocks is left to end by itself, because the stream is the caller's. */
    void readFrom(InputStream source) {
        Thread.startVirtualThread(() -> {
            try {
                var buffer = new byte[READ_BYTES];
                while (awaitRoom()) {
                    int count = source.read(buffer);
                    change(count < 0 ? () -> finished = true : () -> waiting.write(buffer, 0, count));
                }
            } catch (IOException | RuntimeException e) {
                change(() -> failure = e);
            }
        });
    }

    /** Waits for the next block. It is empty at the end of the input, and after {@link #close()}. */
    byte[] next() throws IOException {
        lock.lock();
        try {
            while (waiting.size() == 0 && !finished && !closed && failure == null) {
                changed.awaitUninterruptibly();
            }
            if (failure != null) {
                throw failure instanceof IOException known ? known : new IOException(failure.getMessage(), failure);
            }
            byte[] block = closed ? new byte[0] : waiting.toByteArray();
            waiting.reset();
            changed.signalAll();
            return block;
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void close() {
        change(() -> closed = true);
    }

    private boolean awaitRoom() {
        lock.lock();
        try {
            while (waiting.size() > BLOCK_BYTES - READ_BYTES && !closed) {
                changed.awaitUninterruptibly();
            }
            return !closed && !finished;
        } finally {
            lock.unlock();
        }
    }

    private void change(Runnable update) {
        lock.lock();
        try {
            update.run();
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }
}
