package dev.mikan.app.e2b;

import dev.mikan.app.wire.WireJson;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Response;

/** A reply of Connect messages, each a byte of flags, four of length, and JSON. Any thread may send. */
final class ConnectStream {
    /** How often a call that waits looks whether it is still wanted. */
    static final Duration POLL_INTERVAL = Duration.ofMillis(100);

    /** Proxies and clients give up on a connection that is silent for long. */
    private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(15);

    private static final int END_OF_STREAM = 2;

    private final Response response;
    private final ReentrantLock lock = new ReentrantLock();
    private final ByteArrayOutputStream unsent = new ByteArrayOutputStream();
    private long lastSent = System.nanoTime();
    private boolean ended;

    ConnectStream(Response response) {
        this.response = response;
    }

    /** Adds a message, which goes out before the next one that is sent. */
    void queue(Object message) {
        lock.lock();
        try {
            append(0, message);
        } finally {
            lock.unlock();
        }
    }

    /** Sends what is queued, and then these messages. */
    void send(List<?> messages) throws IOException {
        try {
            lock.lockInterruptibly();
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
        try {
            messages.forEach(message -> append(0, message));
            write(false);
        } finally {
            lock.unlock();
        }
    }

    /** Sends this message if the stream has been silent for long. */
    void keepAlive(Object message) throws IOException {
        if (lock.tryLock()) {
            try {
                if (System.nanoTime() - lastSent > KEEP_ALIVE_INTERVAL.toNanos()) {
                    send(List.of(message));
                }
            } finally {
                lock.unlock();
            }
        }
    }

    void end(Object lastMessage) throws IOException {
        end(List.of(lastMessage), Map.of());
    }

    void fail(E2bError error) throws IOException {
        end(List.of(), Map.of("error", error.asConnect()));
    }

    /** Gives up on a client that holds up an earlier message, so that it cannot keep its sandbox from ending. */
    private void end(List<Object> messages, Map<String, Object> trailer) throws IOException {
        try {
            if (!lock.tryLock(1, TimeUnit.SECONDS)) {
                throw new EofException("The client does not read");
            }
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
        try {
            messages.forEach(message -> append(0, message));
            append(END_OF_STREAM, trailer);
            write(true);
        } finally {
            lock.unlock();
        }
    }

    private void append(int flags, Object message) {
        byte[] json = WireJson.MAPPER.writeValueAsBytes(message);
        unsent.writeBytes(
                ByteBuffer.allocate(5).put((byte) flags).putInt(json.length).array());
        unsent.writeBytes(json);
    }

    private void write(boolean last) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(unsent.toByteArray());
        unsent.reset();
        if (ended) {
            throw new EofException("The stream has ended");
        }
        // It stays so if the write fails, since a message may then have gone out in part.
        ended = true;
        Content.Sink.write(response, last, bytes);
        ended = last;
        lastSent = System.nanoTime();
    }
}
