package dev.mikan.app.preview;

import dev.mikan.PortConnection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.eclipse.jetty.io.AbstractConnection;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * Carries a WebSocket's bytes unread, with a thread for each direction. A side that does not read slows the other. Jetty
 * hands the visitor's connection over once the 101 has been sent.
 */
final class WebSocketTunnel extends AbstractConnection implements Connection.UpgradeTo {
    /** Long, because many applications send no pings. It frees the place of a visitor who vanished. */
    private static final Duration IDLE_TIMEOUT = Duration.ofHours(1);

    private static final int BUFFER_BYTES = 32 << 10;

    private final PortConnection server;
    private final ResponseReader fromServer;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    /** What the visitor sent right behind its request. */
    private byte[] early = new byte[0];

    WebSocketTunnel(Request request, PortConnection server, ResponseReader fromServer) {
        super(
                request.getConnectionMetaData().getConnection().getEndPoint(),
                request.getComponents().getExecutor());
        this.server = server;
        this.fromServer = fromServer;
    }

    /** Takes the connection over when this request completes, and calls {@code onEnd} once when the tunnel is gone. */
    void takeOver(Request request, Runnable onEnd) {
        var unused = ended.thenRun(server::close).thenRun(onEnd);
        request.setAttribute(HttpStream.UPGRADE_CONNECTION_ATTRIBUTE, this);
        Request.addCompletionListener(request, failure -> {
            if (failure != null) {
                ended.complete(true);
            }
        });
    }

    @Override
    public void onUpgradeTo(ByteBuffer buffer) {
        early = BufferUtil.toArray(buffer);
    }

    @Override
    public void onOpen() {
        super.onOpen();
        getEndPoint().setIdleTimeout(IDLE_TIMEOUT.toMillis());
        Thread.ofVirtual().name("mikan-preview-up").start(this::copyToServer);
        Thread.ofVirtual().name("mikan-preview-down").start(this::copyToVisitor);
    }

    @Override
    public void onClose(@Nullable Throwable cause) {
        super.onClose(cause);
        ended.complete(true);
    }

    /** Never called: {@link #readFromVisitor} waits with a callback of its own. */
    @Override
    public void onFillable() {}

    private void copyToServer() {
        ByteBuffer buffer = BufferUtil.allocate(BUFFER_BYTES);
        try {
            server.output().write(early);
            while (readFromVisitor(buffer)) {
                server.output().write(buffer.array(), buffer.arrayOffset() + buffer.position(), buffer.remaining());
            }
        } catch (IOException e) {
            server.reset();
        } finally {
            end();
        }
    }

    /** Waits for bytes, which replace the buffer's. Returns false at the end. */
    private boolean readFromVisitor(ByteBuffer buffer) throws IOException {
        BufferUtil.clear(buffer);
        while (getEndPoint().fill(buffer) == 0) {
            try (Blocker.Callback readable = Blocker.callback()) {
                getEndPoint().fillInterested(readable);
                readable.block();
            }
        }
        return buffer.hasRemaining();
    }

    private void copyToVisitor() {
        try {
            for (ByteBuffer bytes = fromServer.readRaw(); bytes.hasRemaining(); bytes = fromServer.readRaw()) {
                try (Blocker.Callback written = Blocker.callback()) {
                    getEndPoint().write(written, bytes);
                    written.block();
                }
            }
        } catch (IOException e) {
            server.reset();
        } finally {
            end();
        }
    }

    private void end() {
        close();
        ended.complete(true);
    }
}
