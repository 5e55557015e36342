package dev.mikan.app.mcp;

import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** MCP's protocol revisions. Older clients agree on one in a handshake; stateless ones name it in each request. */
public final class Revisions {
    /** The revisions that begin with {@code initialize}, newest first. */
    public static final List<String> WITH_HANDSHAKE = List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

    static final String STATELESS = "2026-07-28";
    static final String KEY = "io.modelcontextprotocol/protocolVersion";

    private Revisions() {}

    /** The revision that a stateless request names, or nothing for a request from a handshake client. */
    public static Optional<String> namedBy(JSONRPCRequest request) {
        return request.params() instanceof Map<?, ?> params
                        && params.get("_meta") instanceof Map<?, ?> meta
                        && meta.get(KEY) instanceof String revision
                ? Optional.of(revision)
                : Optional.empty();
    }
}
