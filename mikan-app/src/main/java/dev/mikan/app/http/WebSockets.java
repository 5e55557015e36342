package dev.mikan.app.http;

import dev.mikan.app.http.Problem.Code;
import java.io.IOException;
import java.util.List;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.FutureCallback;
import org.eclipse.jetty.websocket.core.FrameHandler;
import org.eclipse.jetty.websocket.core.WebSocketComponents;
import org.eclipse.jetty.websocket.core.server.Handshaker;
import org.eclipse.jetty.websocket.core.server.WebSocketNegotiator;
import org.eclipse.jetty.websocket.core.server.WebSocketServerComponents;

/** Turns a request into a WebSocket. Jetty's classes for that are loaded at the first one. */
final class WebSockets {
    private static final Handshaker HANDSHAKER = Handshaker.newInstance();

    private WebSockets() {}

    /** Sends the 101. Jetty opens the WebSocket when the request completes. */
    static void accept(Request request, Response response, FrameHandler handler) throws IOException {
        WebSocketNegotiator negotiator = (upgrade, reply, callback) -> {
            // No compression: it would delay keys, and let a small frame grow large.
            reply.setExtensions(List.of());
            return handler;
        };
        var sent = new FutureCallback();
        if (!HANDSHAKER.upgradeRequest(negotiator, request, response, sent, components(request), null)) {
            throw new Problem(
                    Code.INVALID, "This route is a WebSocket. Open it with a WebSocket client, over HTTP/1.1.");
        }
        sent.block();
    }

    private static synchronized WebSocketComponents components(Request request) {
        Server server = request.getConnectionMetaData().getConnector().getServer();
        return WebSocketServerComponents.ensureWebSocketComponents(server);
    }
}
