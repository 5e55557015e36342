package dev.mikan.app.e2b;

import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.Monitor;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/** A command's stdin, which many requests write to in turn. The JDK's pipes fail when the thread that last wrote has ended. */
final class InputPipe extends InputStream {
    private static final int ROOM = 1 << 20;
    private static final Duration WRITE_TIMEOUT = Duration.ofSeconds(50);

    private final Monitor monitor = new Monitor();
    private final Deque<ByteBuffer> waiting = new ArrayDeque<>();
    private long waitingBytes;
    private boolean ended;

    /** Takes all of the bytes or none. It waits while much input is unread. */
    void write(byte[] bytes) {
        monitor.change(() -> {
            if (!monitor.awaitUnlessInterrupted(() -> ended || waitingBytes < ROOM, WRITE_TIMEOUT.toNanos())) {
                throw new E2bError(Code.BUSY, "The command does not read its input, so this was not sent. Try again.");
            }
            if (ended) {
                throw new E2bError(Code.INVALID, "The command's stdin is closed. Start another.");
            }
            if (bytes.length > 0) {
                waiting.add(ByteBuffer.wrap(bytes));
                waitingBytes += bytes.length;
            }
        });
    }

    /** The command reads what was written, and then the end. */
    void endInput() {
        monitor.change(() -> ended = true);
    }

    /** For when the command has ended. */
    void abandon() {
        monitor.change(() -> {
            ended = true;
            waiting.clear();
        });
    }

    @Override
    public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] target, int offset, int length) {
        return monitor.call(() -> {
            monitor.await(() -> ended || !waiting.isEmpty());
            ByteBuffer next = waiting.peek();
            if (next == null) {
                return -1;
            }
            int count = Math.min(length, next.remaining());
            next.get(target, offset, count);
            waitingBytes -= count;
            if (!next.hasRemaining()) {
                waiting.remove();
            }
            monitor.wake();
            return count;
        });
    }
}
