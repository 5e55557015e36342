package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.mcp.Revisions;
import dev.mikan.internal.util.Hex;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** What MCP's streamable HTTP transport asks a server to check in a request's headers. */
final class McpHeaders {
    static final String SESSION = "Mcp-Session-Id";

    private static final String REVISION = "MCP-Protocol-Version";

    private McpHeaders() {}

    /**
     * A new session id. A session only keeps different clients' request ids apart; every request still needs a token.
     * The id includes a hash of the conversation, so it can be checked with nothing stored, also after a restart.
     */
    static String newSession(ConversationId conversation) {
        return session(Hex.random(16), conversation);
    }

    static Optional<String> session(Exchange exchange) {
        Optional<String> session = exchange.header(SESSION);
        if (session.isPresent()
                && !session.get().equals(session(session.get().split("-", 2)[0], exchange.conversation()))) {
            throw new Problem(Code.NOT_FOUND, "This conversation has no such MCP session. Send initialize again.");
        }
        return session;
    }

    /** The error, if the headers of a stateless request do not match its body. */
    static Optional<String> mismatch(Exchange exchange, JSONRPCRequest request, String revision) {
        var expected = new LinkedHashMap<String, String>();
        expected.put(REVISION, revision);
        expected.put("Mcp-Method", request.method());
        if (request.method().equals("tools/call")
                && request.params() instanceof Map<?, ?> params
                && params.get("name") instanceof String name) {
            expected.put("Mcp-Name", name);
        }
        return expected.entrySet().stream()
                .filter(header -> !exchange.header(header.getKey())
                        .map(McpHeaders::decode)
                        .equals(Optional.of(header.getValue())))
                .map(header -> "The header " + header.getKey() + " is missing or differs from the body.")
                .findFirst();
    }

    /** Refuses a protocol revision that {@code initialize} never offers. */
    static void checkHandshakeRevision(Exchange exchange) {
        if (!exchange.header(REVISION).map(Revisions.WITH_HANDSHAKE::contains).orElse(true)) {
            throw new Problem(
                    Code.INVALID,
                    "The header " + REVISION + " names another revision than initialize gave. Use one of "
                            + String.join(", ", Revisions.WITH_HANDSHAKE) + ".");
        }
    }

    private static String session(String nonce, ConversationId conversation) {
        return nonce + "-" + Hex.sha256(nonce + "/" + conversation).substring(0, 16);
    }

    private static String decode(String value) {
        if (value.length() > 11 && value.startsWith("=?base64?") && value.endsWith("?=")) {
            try {
                return new String(Base64.getDecoder().decode(value.substring(9, value.length() - 2)), UTF_8);
            } catch (IllegalArgumentException e) {
                return value;
            }
        }
        return value;
    }
}
