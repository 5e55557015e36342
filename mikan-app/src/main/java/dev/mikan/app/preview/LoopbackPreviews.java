package dev.mikan.app.preview;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PreviewLinks;
import dev.mikan.Sandboxes;
import dev.mikan.app.wire.OwnTokens;
import dev.mikan.app.wire.WebServer;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.jspecify.annotations.Nullable;

/**
 * Serves previews for the commands that have no web server, and gives them their links. It listens on loopback, and binds
 * nothing until there is a preview. Its port follows from the state directory and the conversation, so that a link still
 * works after a restart. If that port is taken, it uses a free one.
 */
public final class LoopbackPreviews implements PreviewLinks, AutoCloseable {
    /** The ports are below those that systems hand out by themselves. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 10_000;

    private final String conversation;
    private final Runnable beforeListening;
    private @Nullable Sandboxes sandboxes;
    private @Nullable WebServer server;
    private boolean closed;

    public LoopbackPreviews(String conversation, Runnable beforeListening) {
        this.conversation = conversation;
        this.beforeListening = beforeListening;
    }

    /** Call this once the sandboxes are open. In the background, it starts to serve the previews of an earlier run. */
    public synchronized void serve(Sandboxes opened) {
        sandboxes = opened;
        Thread.ofPlatform().daemon().name("mikan-previews").start(() -> {
            try {
                if (!opened.conversation(conversation).previews().list().isEmpty()) {
                    var unused = server();
                }
            } catch (MikanException e) {
                // The mode has no previews, or mikan is stopping. Any other fault is reported when a link is asked for.
            }
        });
    }

    @Override
    public URI link(String secret) {
        return PreviewOrigins.LOCALHOST.link(secret, server().port());
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (server != null) {
            server.close();
        }
    }

    private synchronized WebServer server() {
        if (closed) {
            throw new MikanException(Kind.UNAVAILABLE, "mikan is stopping. Ask for the preview again once it is back.");
        }
        if (server == null) {
            beforeListening.run();
            server = listen(requireNonNull(sandboxes));
        }
        return server;
    }

    private WebServer listen(Sandboxes opened) {
        int usual = FIRST_PORT + Math.floorMod((opened.stateDirectory() + "/" + conversation).hashCode(), PORTS);
        try {
            return listen(opened, usual);
        } catch (IOException taken) {
            try {
                return listen(opened, 0);
            } catch (IOException e) {
                throw new MikanException(
                        Kind.UNAVAILABLE,
                        "Previews cannot listen on loopback: " + Text.clause(e) + ". Check that it is up.",
                        e);
            }
        }
    }

    private WebServer listen(Sandboxes opened, int port) throws IOException {
        var tokens = new OwnTokens(opened.stateDirectory(), OwnTokens.configured(System.getenv()));
        var handler = new PreviewHandler(
                (secret, headers) -> opened.findPreview(secret), PreviewOrigins.LOCALHOST, tokens, result -> {});
        return new WebServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), port), handler, new ErrorHandler());
    }
}
