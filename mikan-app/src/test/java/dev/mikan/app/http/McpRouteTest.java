package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.http.TestServer.Sleeper;
import java.io.IOException;
import java.net.Socket;
import java.util.Map;
import java.util.Scanner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class McpRouteTest extends OnHost {
    private static final Map<String, Object> PING = request("ping", Map.of());

    @ParameterizedTest
    @CsvSource({"2024-11-05, 2024-11-05", "2025-06-18, 2025-06-18", "1999-01-01, 2025-11-25"})
    void aHandshakeAgreesOnTheClientsRevisionOrElseTheNewest(String wanted, String agreed) {
        Reply reply = api.post(chat + "/mcp", request("initialize", Map.of("protocolVersion", wanted)));

        assertThat(reply.json().at("/result/protocolVersion").asString()).isEqualTo(agreed);
        assertThat(reply.json().at("/result/serverInfo/version").asString()).isEqualTo("1.2.3");
    }

    @Test
    void aSessionHoldsOnlyInItsOwnConversation() {
        Api session = session();

        session.post(chat + "/mcp", PING).is(200);
        session.post(Api.conversation("another") + "/mcp", PING).problem(404, "not_found");
        api.with("Mcp-Session-Id", "made-up").post(chat + "/mcp", PING).problem(404, "not_found");
    }

    @ParameterizedTest
    @CsvSource({
        "http://localhost:6274, 200",
        "http://[::1], 200",
        "https://bot.example.com, 200",
        "https://other.example.com, 403",
        "http://localhost.example.com, 403",
        "null, 403"
    })
    void onlyLoopbackAndAllowedOriginsAreServed(String origin, int status) {
        api.with("Origin", origin).post(chat + "/mcp", PING).is(status);
    }

    @Test
    void aCancellationEndsItsOwnSessionsCommandAndNoOthersWithTheSameId() throws IOException {
        Api mine = session();
        var ended = Sleeper.in(directory);
        var spared = Sleeper.in(directory);
        var reply = mine.later("POST", chat + "/mcp", bash(ended.command(), Map.of()));
        ProcessHandle other;
        try (Socket client = session().raw(chat + "/mcp", bash(spared.command(), Map.of()))) {
            ProcessHandle process = ended.process();
            other = spared.process();

            mine.post(
                            chat + "/mcp",
                            Map.of(
                                    "jsonrpc",
                                    "2.0",
                                    "method",
                                    "notifications/cancelled",
                                    "params",
                                    Map.of("requestId", 7)))
                    .is(202);

            assertThat(reply.join().events()).isEmpty();
            eventually(() -> !process.isAlive());
            assertThat(other.isAlive()).isTrue();
        }
        // Hanging up cancels too.
        eventually(() -> !other.isAlive());
    }

    @Test
    void progressCarriesTheLatestLineMaskedAndTheResultFollows() throws IOException {
        api.put(chat + "/vault/env/KEY", "hunter2secret");
        String command = "echo first; echo step hunter2secret; until [ -e seen ]; do sleep 0.02; done";

        try (Socket client = session().raw(chat + "/mcp", bash(command, Map.of("progressToken", "p")));
                var reply = new Scanner(client.getInputStream(), UTF_8)) {
            assertThat(reply.findWithinHorizon("\"message\":\"step.*?\"", 0)).endsWith("step [masked KEY]\"");
            api.run(chat, "touch seen");
            assertThat(reply.findWithinHorizon("\"result\".*?isError", 0)).contains("first\\nstep [masked KEY]");
        }
    }

    @Test
    void aRequestWithoutAHandshakeMustAgreeWithItsHeaders() {
        var call = bash(
                "echo new",
                Map.of(
                        "io.modelcontextprotocol/protocolVersion",
                        "2026-07-28",
                        "io.modelcontextprotocol/clientCapabilities",
                        Map.of()));
        Api client = api.with("MCP-Protocol-Version", "2026-07-28").with("Mcp-Method", "tools/call");

        assertThat(client.with("Mcp-Name", "bash")
                        .post(chat + "/mcp", call)
                        .is(200)
                        .text())
                .contains("new\\n", "resultType");
        client.with("Mcp-Name", "=?base64?YmFzaA==?=").post(chat + "/mcp", call).is(200);
        assertThat(client.with("Mcp-Name", "read")
                        .post(chat + "/mcp", call)
                        .is(400)
                        .text())
                .contains("-32020");
        client.post(chat + "/mcp", call).is(400);
    }

    @Test
    void anUnknownMethodIsAnErrorThatDoesNotEndTheSession() {
        assertThat(session()
                        .post(chat + "/mcp", request("resources/list", Map.of()))
                        .is(200)
                        .text())
                .contains("-32601");
        assertThat(api.post(chat + "/mcp", Map.of("id", 1)).is(400).text()).contains("-32600");
        api.get(chat + "/mcp").problem(405, "method_not_allowed");
    }

    private Api session() {
        Reply reply = api.post(chat + "/mcp", request("initialize", Map.of("protocolVersion", "2025-11-25")));
        return api.streaming().with("Mcp-Session-Id", reply.header("Mcp-Session-Id"));
    }

    private static Map<String, Object> bash(String command, Map<String, Object> meta) {
        return request("tools/call", Map.of("name", "bash", "arguments", Map.of("command", command), "_meta", meta));
    }

    static Map<String, Object> request(String method, Map<String, Object> params) {
        return Map.of("jsonrpc", "2.0", "id", 7, "method", method, "params", params);
    }
}
