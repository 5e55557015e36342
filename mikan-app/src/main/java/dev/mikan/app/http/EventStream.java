package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.app.wire.WireJson;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A reply of server-sent events. Nothing is sent until it is used, so an early failure still gets its own status. */
final class EventStream {
    static final String MEDIA_TYPE = "text/event-stream";

    /** Proxies and clients give up on a connection that is silent for long. */
    static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(15);

    private final Exchange exchange;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable OutputStream out;
    private long lastSent;

    EventStream(Exchange exchange) {
        this.exchange = exchange;
    }

    static boolean isAcceptedBy(Exchange exchange) {
        return exchange.header("Accept").orElse("").toLowerCase(Locale.ROOT).contains(MEDIA_TYPE);
    }

    boolean isOpen() {
        return out != null;
    }

    /** Sends an event. The data is JSON on one line, so command output cannot forge another event. */
    void send(String event, Object data) throws IOException {
        write("event: " + event + "\ndata: " + WireJson.MAPPER.writeValueAsString(data) + "\n\n");
    }

    /**
     * Sends a comment if the stream is not open yet or has been silent for too long. Does nothing while another thread
     * is writing, which a slow client can make last.
     */
    void keepAlive() throws IOException {
        if (lock.tryLock()) {
            try {
                if (out == null || System.nanoTime() - lastSent > KEEP_ALIVE_INTERVAL.toNanos()) {
                    write(":\n\n");
                }
            } finally {
                lock.unlock();
            }
        }
    }

    void end() throws IOException {
        keepAlive();
        requireNonNull(out).close();
    }

    private void write(String text) throws IOException {
        lock.lock();
        try {
            OutputStream target = out;
            if (target == null) {
                exchange.setHeader("X-Accel-Buffering", "no");
                target = exchange.stream(MEDIA_TYPE);
                out = target;
            }
            target.write(text.getBytes(UTF_8));
            target.flush();
            lastSent = System.nanoTime();
        } finally {
            lock.unlock();
        }
    }
}
