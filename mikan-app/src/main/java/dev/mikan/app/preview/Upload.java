package dev.mikan.app.preview;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.PortConnection;
import dev.mikan.app.wire.HangUpDetector;
import dev.mikan.internal.util.Monitor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;

/**
 * The visitor's side of one request, on a thread of its own, since a server may answer before it has read the body. It
 * sends the body, and then watches for the visitor to leave. If that happens it cuts the connection, which ends a response
 * that has gone silent.
 */
final class Upload {
    private static final Duration WATCH_INTERVAL = Duration.ofMillis(500);

    private final Request request;
    private final PortConnection connection;
    private final HangUpDetector visitor;
    private final Monitor monitor = new Monitor();
    private volatile boolean bodyEnded;
    private volatile boolean visitorLeft;
    private boolean watching = true;
    private boolean serverReads = true;

    Upload(Request request, PortConnection connection) {
        this.request = request;
        this.connection = connection;
        this.visitor = new HangUpDetector(request);
    }

    /** Sends the request line and headers, and goes on in the background. */
    void start(byte[] head) {
        // A response may be silent for any time, but a server that stops reading the body is given up on.
        request.addIdleTimeoutListener(timeout -> {
            if (!bodyEnded) {
                connection.reset();
            }
            return false;
        });
        write(ByteBuffer.wrap(head));
        Thread.ofVirtual().name("mikan-preview-upload").start(this::run);
    }

    boolean hasVisitorLeft() {
        return visitorLeft;
    }

    /** Call this before the response's last bytes. After them, what arrives belongs to the visitor's next request. */
    void stopWatching() {
        monitor.change(() -> watching = false);
    }

    /** Waits for the rest of the body. Many clients read no response until they have sent it all. */
    void finish() {
        monitor.await(() -> bodyEnded);
        visitor.finish();
    }

    private void run() {
        try {
            if (RequestHead.hasBody(request)) {
                sendBody();
            }
        } catch (IOException | RuntimeException e) {
            leave();
            return;
        } finally {
            monitor.change(() -> bodyEnded = true);
        }
        while (!monitor.await(() -> !watching, WATCH_INTERVAL.toNanos())) {
            if (monitor.call(() -> watching && visitor.hasHungUp())) {
                leave();
                return;
            }
        }
    }

    /** A reset, so that the server cannot take half a body for a whole one. */
    private void leave() {
        visitorLeft = true;
        connection.reset();
    }

    private void sendBody() throws IOException {
        var body = new ReadBuffer(Content.Source.asInputStream(request));
        boolean chunked = RequestHead.isChunked(request);
        ByteBuffer part;
        do {
            part = body.read();
            // The empty part at the end makes the final chunk.
            if (chunked) {
                write(Integer.toHexString(part.remaining()) + "\r\n");
            }
            write(part);
            if (chunked) {
                write("\r\n");
            }
        } while (part.hasRemaining());
    }

    private void write(String text) {
        write(US_ASCII.encode(text));
    }

    private void write(ByteBuffer bytes) {
        try {
            if (serverReads) {
                connection.output().write(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
            }
        } catch (IOException e) {
            // The server may have answered already. The rest of the body is read and dropped.
            serverReads = false;
        }
    }
}
