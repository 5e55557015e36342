package dev.mikan.app.mcp;

import dev.mikan.Sandbox;
import dev.mikan.app.wire.SpooledText;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.server.McpHeaders;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Binds a request to one sandbox, and adapts clients that use the {@code initialize} handshake to the SDK's stateless
 * server. The SDK's handshake server is not used, because it ignores {@code notifications/cancelled} and hides the
 * request id from tools, so it could never cancel a command.
 */
final class SandboxBinding {
    private static final String SANDBOX = Sandbox.class.getName();
    private static final Set<String> STATELESS_ONLY = Set.of("resultType", "ttlMs", "cacheScope", "_meta");

    private final McpServer server;
    private final Implementation identity;
    private final McpTransportContext context;
    private final Runnable onConnect;

    SandboxBinding(
            McpServer server, Implementation identity, Sandbox sandbox, SpooledText content, Runnable onConnect) {
        this.server = server;
        this.identity = identity;
        this.onConnect = onConnect;
        // Tell the SDK that no tool argument is repeated in an HTTP header, so that it checks none.
        this.context = McpTransportContext.create(Map.of(
                SANDBOX,
                sandbox,
                McpService.CONTENT,
                content,
                McpHeaders.TRANSPORT_CONTEXT_KEY,
                McpHeaders.NOT_MIRRORED));
    }

    static Sandbox sandboxOf(McpRequestContext request) {
        return (Sandbox) request.transportContext().get(SANDBOX);
    }

    static SpooledText contentOf(McpRequestContext request) {
        return (SpooledText) request.transportContext().get(McpService.CONTENT);
    }

    Mono<McpTransportResponse> handle(JSONRPCRequest request) {
        if (request.method().equals("initialize") || request.method().equals("server/discover")) {
            onConnect.run();
        }
        if (Revisions.namedBy(request).isPresent()) {
            return server.handle(context, request);
        }
        return switch (request.method()) {
            case "initialize" -> answer(request, initializeResult(members(request.params())));
            case "ping" -> answer(request, Map.of());
            default -> server.handle(context, asStateless(request)).map(SandboxBinding::forHandshakeClient);
        };
    }

    private Map<String, Object> initializeResult(Map<Object, Object> params) {
        String wanted = String.valueOf(params.get("protocolVersion"));
        return Map.of(
                "protocolVersion",
                Revisions.WITH_HANDSHAKE.contains(wanted) ? wanted : Revisions.WITH_HANDSHAKE.getFirst(),
                "capabilities",
                Map.of("tools", Map.of()),
                "serverInfo",
                identity,
                "instructions",
                McpService.INSTRUCTIONS);
    }

    private static Mono<McpTransportResponse> answer(JSONRPCRequest request, Object result) {
        return Mono.just(McpTransportResponse.result(JSONRPCResponse.result(request.id(), result)));
    }

    private static JSONRPCRequest asStateless(JSONRPCRequest request) {
        Map<Object, Object> params = members(request.params());
        Map<Object, Object> meta = members(params.get("_meta"));
        meta.put(Revisions.KEY, Revisions.STATELESS);
        meta.put("io.modelcontextprotocol/clientCapabilities", Map.of());
        params.put("_meta", meta);
        return new JSONRPCRequest(request.method(), request.id(), params);
    }

    private static McpTransportResponse forHandshakeClient(McpTransportResponse reply) {
        return switch (reply) {
            case McpTransportResponse.Result result ->
                McpTransportResponse.result(withoutStatelessFields(result.response()));
            case McpTransportResponse.Streaming stream ->
                McpTransportResponse.streaming(stream.messages()
                        .<JSONRPCMessage>map(message -> message instanceof JSONRPCResponse response
                                ? withoutStatelessFields(response)
                                : message));
            default -> reply;
        };
    }

    private static JSONRPCResponse withoutStatelessFields(JSONRPCResponse response) {
        if (response.result() == null) {
            return response;
        }
        Map<Object, Object> result = members(response.result());
        result.keySet().removeAll(STATELESS_ONLY);
        return JSONRPCResponse.result(response.id(), result);
    }

    private static Map<Object, Object> members(@Nullable Object object) {
        return object instanceof Map<?, ?> map ? new LinkedHashMap<>(map) : new LinkedHashMap<>();
    }
}
