package dev.mikan.app.http;

import static dev.mikan.app.mcp.McpMessage.INTERNAL_ERROR;
import static dev.mikan.app.mcp.McpMessage.METHOD_NOT_FOUND;
import static dev.mikan.app.mcp.McpMessage.error;

import dev.mikan.ConversationId;
import dev.mikan.app.http.Route.Access;
import dev.mikan.app.mcp.McpMessage;
import dev.mikan.app.mcp.McpService;
import dev.mikan.app.mcp.Revisions;
import dev.mikan.app.wire.SpooledText;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpStdio;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import reactor.core.Disposable;

/**
 * MCP over streamable HTTP. The SDK's servlets are not used, because each supports either handshake or stateless
 * clients but not both, and leaves a silent call running when its client cancels or disconnects.
 */
final class McpRoute {
    private static final int HEADER_MISMATCH = -32020;

    private final McpService service;
    private final BodyReader bodies;
    private final RequestLimiter limiter;
    private final Set<String> origins;

    /** The requests that {@code notifications/cancelled} can name. */
    private final Map<RequestKey, AtomicBoolean> cancellable = new ConcurrentHashMap<>();

    private record RequestKey(ConversationId conversation, Optional<String> session, Object id) {}

    McpRoute(McpService service, BodyReader bodies, RequestLimiter limiter, Set<String> origins) {
        this.service = service;
        this.bodies = bodies;
        this.limiter = limiter;
        this.origins = origins;
    }

    Route route() {
        return Route.of("POST C/mcp", Access.CONVERSATION, this::handle);
    }

    private void handle(Exchange exchange) throws IOException {
        WebOrigins.check(exchange, origins, "MCP");
        Optional<String> session = McpHeaders.session(exchange);
        try (SpooledText content = service.newContent()) {
            switch (McpMessage.of(bodies.json(exchange, Map.of(McpService.CONTENT, content)))) {
                case McpMessage.RpcRequest call -> {
                    limiter.checkNormalLimit(exchange);
                    request(exchange, call.request(), content, session);
                }
                case McpMessage.Cancellation cancellation -> {
                    var key = new RequestKey(exchange.conversation(), session, cancellation.idKey());
                    cancellable.getOrDefault(key, new AtomicBoolean()).set(true);
                    exchange.reply(202);
                }
                case McpMessage.Notification ignored -> exchange.reply(202);
                case McpMessage.Malformed malformed -> exchange.reply(400, malformed.response());
            }
        }
    }

    private void request(Exchange exchange, JSONRPCRequest request, SpooledText content, Optional<String> session)
            throws IOException {
        Optional<String> revision = Revisions.namedBy(request);
        if (revision.isPresent()) {
            Optional<String> mismatch = McpHeaders.mismatch(exchange, request, revision.get());
            if (mismatch.isPresent()) {
                exchange.reply(400, error(request.id(), HEADER_MISMATCH, mismatch.get()));
                return;
            }
        } else if (request.method().equals("initialize")) {
            exchange.setHeader(McpHeaders.SESSION, McpHeaders.newSession(exchange.conversation()));
        } else {
            McpHeaders.checkHandshakeRevision(exchange);
        }
        var key = new RequestKey(exchange.conversation(), session, McpStdio.idKey(request.id()));
        var cancelled = new AtomicBoolean();
        var messages = new LinkedBlockingQueue<JSONRPCMessage>();
        // Without a session, two clients' ids can be the same. Such clients cancel by hanging up.
        if (session.isPresent()) {
            cancellable.put(key, cancelled);
        }
        Disposable call = service.handle(exchange.sandbox(), request, content).subscribe(messages::add);
        try {
            sendReplies(exchange, request, messages, cancelled);
        } catch (InterruptedException e) {
            throw Problem.shuttingDown();
        } finally {
            call.dispose();
            cancellable.remove(key, cancelled);
        }
    }

    /** Answers with plain JSON when it can, and with events when there is progress or the wait grows long. */
    private static void sendReplies(
            Exchange exchange, JSONRPCRequest request, BlockingQueue<JSONRPCMessage> messages, AtomicBoolean cancelled)
            throws IOException, InterruptedException {
        var events = new EventStream(exchange);
        boolean mayStream = EventStream.isAcceptedBy(exchange);
        long start = System.nanoTime();
        while (!cancelled.get()) {
            JSONRPCMessage message = messages.poll(Exchange.POLL_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
            if (message == null && exchange.isAbandoned()) {
                String reason = exchange.abortReason().map(Problem::getMessage).orElse("");
                message = error(request.id(), INTERNAL_ERROR, "The call was cancelled. " + reason);
            }
            if (message instanceof JSONRPCResponse response && !events.isOpen()) {
                exchange.reply(Revisions.namedBy(request).isPresent() ? status(response) : 200, response);
                return;
            } else if (message != null && mayStream) {
                events.send("message", message);
                if (message instanceof JSONRPCResponse) {
                    break;
                }
            } else if (mayStream && System.nanoTime() - start > EventStream.KEEP_ALIVE_INTERVAL.toNanos()) {
                events.keepAlive();
            }
        }
        events.end();
    }

    /**
     * The HTTP status for a stateless client. Handshake clients always get 200, because 404 would end their session.
     */
    private static int status(JSONRPCResponse response) {
        if (response.error() == null || response.error().code() == INTERNAL_ERROR) {
            return 200;
        }
        return response.error().code() == METHOD_NOT_FOUND ? 404 : 400;
    }
}
