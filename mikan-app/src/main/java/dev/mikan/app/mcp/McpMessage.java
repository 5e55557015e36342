package dev.mikan.app.mcp;

import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpStdio;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a JSON object from a client is, by the rules of JSON-RPC. */
public sealed interface McpMessage {
    int PARSE_ERROR = -32700;
    int INVALID_REQUEST = -32600;
    int METHOD_NOT_FOUND = -32601;
    int INTERNAL_ERROR = -32603;

    /** A request, which needs a response. */
    record RpcRequest(JSONRPCRequest request) implements McpMessage {}

    /** {@code notifications/cancelled}, for the request whose id has this {@link McpStdio#idKey}. */
    record Cancellation(Object idKey) implements McpMessage {}

    /** Any other notification. mikan acts on none. */
    record Notification() implements McpMessage {}

    /** Neither a request nor a notification. */
    record Malformed(JSONRPCResponse response) implements McpMessage {}

    static McpMessage of(Map<String, @Nullable Object> json) {
        Object id = json.get("id");
        if (!"2.0".equals(json.get("jsonrpc")) || !(json.get("method") instanceof String method)) {
            return new Malformed(error(null, INVALID_REQUEST, "Send one JSON-RPC 2.0 request or notification."));
        }
        if (!json.containsKey("id")) {
            return method.equals("notifications/cancelled")
                            && json.get("params") instanceof Map<?, ?> params
                            && params.get("requestId") != null
                    ? new Cancellation(McpStdio.idKey(params.get("requestId")))
                    : new Notification();
        }
        return id instanceof String || id instanceof Integer || id instanceof Long
                ? new RpcRequest(new JSONRPCRequest(method, id, json.get("params")))
                : new Malformed(error(null, INVALID_REQUEST, "A request's id must be a string or an integer."));
    }

    static JSONRPCResponse error(@Nullable Object id, int code, String message) {
        return JSONRPCResponse.error(id, new JSONRPCError(code, message));
    }
}
