package dev.mikan.internal.guest.ports;

import static java.util.Objects.requireNonNull;

import dev.mikan.PortConnection;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.util.Monitor;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Blocking streams over one of the helper's connections. The helper's credit bounds what waits to be read. */
final class PortStream implements PortConnection, GuestConnection.Listener {
    private static final int MAX_PIECE_BYTES = 64 << 10;
    private static final int MAX_UNSENT_BYTES = 128 << 10;

    /** Counted for each write, so that many tiny ones take no more of the heap than a few large ones. */
    private static final int PIECE_COST = 256;

    private final Monitor monitor = new Monitor();
    private final Runnable onClose;
    private volatile @Nullable GuestConnection connection;

    private final Queue<ByteBuffer> received = new ArrayDeque<>();
    private int unsent;
    private boolean inputEnded;
    private boolean outputEnded;
    private boolean cut;
    private boolean closed;

    PortStream(Runnable onClose) {
        this.onClose = onClose;
    }

    void connected(GuestConnection made) {
        connection = made;
    }

    @Override
    public void onData(byte[] bytes) {
        monitor.change(() -> received.add(ByteBuffer.wrap(bytes)));
    }

    @Override
    public void onInputEnd() {
        monitor.change(() -> inputEnded = true);
    }

    @Override
    public void onReset() {
        monitor.change(() -> cut = true);
    }

    @Override
    public InputStream input() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                var one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                return length == 0 ? 0 : receive(ByteBuffer.wrap(bytes, offset, length));
            }

            @Override
            public int available() {
                return monitor.call(
                        () -> received.isEmpty() ? 0 : received.element().remaining());
            }
        };
    }

    /** What came before a reset is still delivered. */
    private int receive(ByteBuffer target) throws IOException {
        await(() -> !received.isEmpty() || inputEnded || cut || closed);
        int count = monitor.call(() -> {
            int start = target.position();
            while (target.hasRemaining() && !received.isEmpty()) {
                ByteBuffer next = received.element();
                int length = Math.min(next.remaining(), target.remaining());
                target.put(next.slice(next.position(), length));
                if (!next.position(next.position() + length).hasRemaining()) {
                    received.remove();
                }
            }
            return target.position() - start;
        });
        if (count > 0) {
            requireNonNull(connection).consumed(count);
            return count;
        }
        if (monitor.call(() -> inputEnded && !closed)) {
            return -1;
        }
        throw ended();
    }

    @Override
    public OutputStream output() {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                send(new byte[] {(byte) value});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                for (int at = offset; at < offset + length; at += MAX_PIECE_BYTES) {
                    send(Arrays.copyOfRange(bytes, at, at + Math.min(MAX_PIECE_BYTES, offset + length - at)));
                }
            }

            @Override
            public void close() {
                monitor.change(() -> outputEnded = true);
                requireNonNull(connection).shutdownOutput();
            }
        };
    }

    private void send(byte[] piece) throws IOException {
        int cost = piece.length + PIECE_COST;
        await(() -> unsent < MAX_UNSENT_BYTES || outputEnded || cut || closed);
        if (monitor.call(() -> outputEnded || cut || closed)) {
            throw ended();
        }
        monitor.change(() -> unsent += cost);
        requireNonNull(connection).write(ByteBuffer.wrap(piece), () -> monitor.change(() -> unsent -= cost));
    }

    private void await(BooleanSupplier condition) throws InterruptedIOException {
        if (!monitor.awaitUnlessInterrupted(condition, Long.MAX_VALUE)) {
            throw new InterruptedIOException("Interrupted while waiting for the sandbox's port");
        }
    }

    private SocketException ended() {
        return new SocketException(
                monitor.call(() -> cut && !closed)
                        ? "The connection to the sandbox's port was reset"
                        : "The connection to the sandbox's port is closed");
    }

    @Override
    public void reset() {
        end();
        requireNonNull(connection).reset();
    }

    @Override
    public void close() {
        end();
        requireNonNull(connection).close();
    }

    private void end() {
        monitor.change(() -> {
            closed = true;
            received.clear();
        });
        onClose.run();
    }
}
