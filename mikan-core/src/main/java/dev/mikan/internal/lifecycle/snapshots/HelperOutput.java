package dev.mikan.internal.lifecycle.snapshots;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What a helper writes, as a stream. It holds little, so a slow reader slows the helper. */
final class HelperOutput extends InputStream implements ShellConnector.Receiver {
    private static final int MAX_WAITING_BYTES = 4 << 20;
    private static final int MAX_COMPLAINT_BYTES = 300;
    private static final Duration SILENCE_TIMEOUT = Duration.ofMinutes(10);

    private final Monitor monitor = new Monitor();
    private final Queue<byte[]> waiting = new ArrayDeque<>();
    private final AtomicInteger waitingBytes = new AtomicInteger();
    private volatile boolean closed;
    private volatile String complaint = "";
    private volatile @Nullable String end;
    private byte[] current = new byte[0];
    private int position;

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        if (stream == Output.STDERR) {
            complaint = Text.line(new String(bytes, offset, Math.min(length, MAX_COMPLAINT_BYTES), UTF_8));
            return;
        }
        monitor.await(() -> closed || waitingBytes.get() < MAX_WAITING_BYTES);
        if (closed) {
            // This ends the connection, and with it a helper that would go on to send a whole tree.
            throw new UncheckedIOException(new IOException("nobody reads the helper's output"));
        }
        byte[] copy = Arrays.copyOfRange(bytes, offset, offset + length);
        monitor.change(() -> {
            waiting.add(copy);
            waitingBytes.addAndGet(length);
        });
    }

    @Override
    public void onClosed(String reason) {
        monitor.change(() -> end = reason);
    }

    @Override
    public int read() throws IOException {
        fill();
        return current[position++] & 0xff;
    }

    /** Never reports an end, because the helper only ends when it is closed. */
    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        fill();
        int count = Math.min(length, current.length - position);
        System.arraycopy(current, position, into, offset, count);
        position += count;
        return count;
    }

    private void fill() throws IOException {
        while (position == current.length) {
            if (!monitor.await(() -> closed || end != null || !waiting.isEmpty(), SILENCE_TIMEOUT.toNanos())) {
                throw new IOException("mikan's helper did not answer for " + SILENCE_TIMEOUT.toMinutes() + " minutes");
            }
            if (closed || monitor.call(waiting::isEmpty)) {
                throw new IOException("mikan's helper ended: " + (complaint.isEmpty() ? end : complaint));
            }
            monitor.change(() -> {
                current = waiting.remove();
                waitingBytes.addAndGet(-current.length);
            });
            position = 0;
        }
    }

    @Override
    public int available() {
        return current.length - position + waitingBytes.get();
    }

    @Override
    public void close() {
        monitor.change(() -> closed = true);
    }
}
