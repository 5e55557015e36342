package dev.mikan.internal.guest.terminals;

import dev.mikan.internal.util.Monitor;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/**
 * A terminal's latest output, and the readers that follow it. The helper gets credit only for what all readers have
 * taken, so the slowest sets the pace and none misses a byte.
 */
final class OutputRing {
    private static final int REPLAY_BYTES = 128 << 10;

    /** A new reader starts {@link #REPLAY_BYTES} back, and a whole window may still come before it reads. */
    private static final int CAPACITY = REPLAY_BYTES + TerminalLink.OUTPUT_WINDOW;

    /** Small amounts wait, so that a key's echo costs no frame of credit. */
    private static final int MIN_GRANT = TerminalLink.OUTPUT_WINDOW / 4;

    private final Monitor monitor = new Monitor();
    private final byte[] ring = new byte[CAPACITY];
    private final List<Reader> readers = new ArrayList<>();
    private final IntConsumer grant;
    private long total;
    private long granted;
    private boolean ended;

    OutputRing(IntConsumer grant) {
        this.grant = grant;
    }

    /** The caller has checked the helper's credit, so this overwrites nothing that a reader needs. */
    void add(byte[] bytes) {
        monitor.change(() -> {
            int start = (int) (total % CAPACITY);
            int first = Math.min(bytes.length, CAPACITY - start);
            System.arraycopy(bytes, 0, ring, start, first);
            System.arraycopy(bytes, first, ring, 0, bytes.length - first);
            total += bytes.length;
        });
    }

    void end() {
        monitor.change(() -> ended = true);
    }

    long total() {
        return monitor.call(() -> total);
    }

    void awaitMoreThan(long offset, Duration limit) {
        var unused = monitor.awaitUnlessInterrupted(() -> total > offset || ended, TimeUnit.NANOSECONDS.convert(limit));
    }

    Reader newReader() {
        return monitor.call(() -> {
            var reader = new Reader(Math.max(0, total - REPLAY_BYTES));
            readers.add(reader);
            return reader;
        });
    }

    private void grantCredit() {
        long taken = total;
        for (Reader reader : readers) {
            taken = Math.min(taken, reader.position);
        }
        if (taken - granted >= MIN_GRANT) {
            grant.accept((int) (taken - granted));
            granted = taken;
        }
    }

    /** Closing it ends a read that waits. */
    final class Reader extends InputStream {
        private long position;
        private boolean closed;

        private Reader(long position) {
            this.position = position;
        }

        @Override
        public int read() throws InterruptedIOException {
            var one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws InterruptedIOException {
            Objects.checkFromIndexSize(offset, length, bytes.length);
            if (length == 0) {
                return 0;
            }
            if (!monitor.awaitUnlessInterrupted(() -> position < total || ended || closed, Long.MAX_VALUE)) {
                throw new InterruptedIOException("Interrupted while waiting for a terminal's output");
            }
            int count = take(bytes, offset, length);
            return count == 0 ? -1 : count;
        }

        /** Takes what is there, without waiting. */
        int take(byte[] bytes, int offset, int length) {
            return monitor.call(() -> {
                int start = (int) (position % CAPACITY);
                int count = Math.min(Math.min(length, CAPACITY - start), available());
                System.arraycopy(ring, start, bytes, offset, count);
                position += count;
                grantCredit();
                return count;
            });
        }

        @Override
        public int available() {
            return monitor.call(() -> closed ? 0 : (int) (total - position));
        }

        @Override
        public void close() {
            monitor.change(() -> {
                closed = true;
                readers.remove(this);
                grantCredit();
            });
        }
    }
}
