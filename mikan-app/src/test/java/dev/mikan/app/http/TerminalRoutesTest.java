package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Terminal;
import dev.mikan.app.wire.WebServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class TerminalRoutesTest extends OnHost {
    @AfterEach
    void everyStreamIsReleased() {
        eventually(() -> gauge("mikan_terminal_streams") == 0);
        api.get(chat + "/terminals")
                .json()
                .forEach(terminal ->
                        api.delete(chat + "/terminals/" + terminal.get("id").asString()));
    }

    @Test
    void aPromptIsAnsweredAndTheKeysAreNeverLogged() {
        String command = "stty -echo; echo $PWD $WHO $(stty size); read word; echo got ${#word} $(stty size); exit 3";
        String terminal = chat + "/terminals/"
                + api.post(
                                chat + "/terminals",
                                Map.of("command", command, "cwd", "/", "env", Map.of("WHO", "me"), "cols", 100))
                        .is(201)
                        .field("id");
        eventually(() -> api.get(terminal + "/screen").field("text").equals("/ me 24 100"));

        api.put(terminal + "/size", Map.of("rows", 30)).is(204);
        api.post(terminal + "/input", "hunter2\r").is(204);

        eventually(() -> !api.get(terminal + "/screen").json().get("running").asBoolean());
        JsonNode screen = api.get(terminal + "/screen").json();
        assertThat(screen.get("text").asString()).endsWith("got 7 30 100");
        assertThat(screen.get("exitCode").asInt()).isEqualTo(3);
        api.post(terminal + "/input", "late").problem(409, "conflict");
        api.delete(terminal).is(204);
        api.get(terminal + "/screen").problem(404, "not_found");
        eventually(() -> api.get("/metrics").text().contains("mikan_terminals_ended_total{outcome=\"exited\"}"));
        assertThat(server.state.resolve("audit/audit.jsonl"))
                .content()
                .contains("\"action\":\"open\"")
                .doesNotContain("hunter2");
    }

    @Test
    void badSizesAndTooMuchInputAreRefused() {
        String terminal = open("cat");

        api.post(chat + "/terminals", Map.of("cols", 4_294_967_376L)).problem(400, "invalid");
        api.put(terminal + "/size", Map.of("rows", 501)).problem(400, "invalid");
        api.put(terminal + "/size", Map.of()).problem(400, "invalid");
        api.post(terminal + "/input", new byte[(1 << 20) + 1]).problem(413, "too_large");
        assertThat(api.get(terminal + "/stream").problem(400, "invalid")).contains("WebSocket");
    }

    @Test
    void aStreamCarriesKeysOutputAResizeAndTheOutcome() {
        try (var stream = StreamClient.reading(api, open("echo ready; read word; echo $word $(stty size); exit 7"))) {
            stream.awaitOutput("ready");
            stream.socket.sendPing(ByteBuffer.allocate(0)).join();
            stream.socket.sendText("{\"type\": \"resize\",", false).join();
            stream.socket.sendText("\"cols\": 120, \"rows\": 40}", true).join();
            stream.type("hello\r");

            assertThat(stream.lastMessage("EndMessage").get("exitCode").asInt()).isEqualTo(7);
            assertThat(stream.output()).endsWith("hello 40 120\r\n");
            assertThat(stream.pong).isCompleted();
        }
    }

    @Test
    void aLargeMessageIsTypedWhole() {
        try (var stream = StreamClient.reading(api, open("stty raw -echo; echo ready; head -c 2000000 | wc -c"))) {
            stream.awaitOutput("ready");
            stream.type("x".repeat(2_000_000));

            assertThat(stream.lastMessage("EndMessage").get("exitCode").asInt()).isZero();
            assertThat(stream.output()).contains("2000000");
        }
    }

    @Test
    void aClientThatDoesNotReadSlowsOnlyItsTerminalAndLosesNothing() {
        String terminal = open("read go; head -c 16000000 /dev/zero");
        try (var stream = new StreamClient(api, terminal)) {
            stream.type("\r");
            assertThat(api.run(chat, "echo free")).isEqualTo("free\n");
            assertThat(api.get(terminal + "/screen").json().get("running").asBoolean())
                    .isTrue();

            stream.startReading();

            assertThat(stream.lastMessage("EndMessage").get("exitCode").asInt()).isZero();
            assertThat(stream.output().length()).isEqualTo("\r\n".length() + 16_000_000);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ls", "null", "{\"type\": \"other\"}", "{\"type\": \"resize\", \"cols\": 1}"})
    void aBadTextMessageEndsTheStreamAndNotTheTerminal(String message) {
        String terminal = open("cat");
        try (var stream = StreamClient.reading(api, terminal)) {
            stream.socket.sendText(message, true).join();

            assertThat(stream.lastMessage("ErrorMessage").get("code").asString())
                    .isEqualTo("invalid");
        }
        api.post(terminal + "/input", "still here").is(204);
    }

    @Test
    void aLongTextMessageIsRefused() {
        try (var stream = StreamClient.reading(api, open("cat"))) {
            stream.socket.sendText(" ".repeat(100_000), true).join();

            assertThat(stream.lastMessage("ErrorMessage").get("code").asString())
                    .isEqualTo("too_large");
        }
    }

    @Test
    void aPageOfAnotherSiteOrOfAPreviewGetsNoStream() {
        String terminal = open("echo in");

        for (String origin : List.of("https://example.com", "http://" + "0".repeat(32) + ".localhost:8181", "null")) {
            api.with("Origin", origin).get(terminal + "/stream").problem(403, "forbidden");
        }
        try (var stream = StreamClient.reading(api.with("Origin", "https://bot.example.com"), terminal)) {
            stream.awaitOutput("in");
        }
    }

    @Test
    void streamsHaveTheirOwnLimitAndAreNoRequestsInFlight() {
        String terminal = open("cat");
        var streams = new ArrayList<StreamClient>();
        while (streams.size() < Terminal.MAX_ATTACHMENTS) {
            streams.add(StreamClient.reading(api, terminal));
        }

        api.get(terminal + "/stream").problem(429, "busy");
        eventually(() -> inFlight() == 0);
        streams.forEach(StreamClient::close);
    }

    @Test
    void revokingATokenEndsItsStream() {
        Api scoped = api.as(api.post(chat + "/tokens", "").field("token"));
        try (var stream = StreamClient.reading(scoped, open("cat"))) {
            api.delete(chat + "/tokens").is(204);

            assertThat(stream.lastMessage("ErrorMessage").get("code").asString())
                    .isEqualTo("unauthorized");
        }
    }

    @Test
    void aPurgeEndsTheStreamsOfClientsThatReadAndOfThoseThatDoNot() {
        try (var reading = StreamClient.reading(api, open("cat"));
                var stalled = new StreamClient(api, open("read go; cat /dev/zero"))) {
            stalled.type("\r");
            api.delete(chat + "?purge=true").is(204);

            assertThat(reading.lastMessage("EndMessage").get("outcome").asString())
                    .isEqualTo("lost");
            eventually(() -> gauge("mikan_terminal_streams") == 0);
        }
    }

    @Test
    void aShutdownSaysSo(@TempDir Path own) {
        StreamClient stream;
        try (var other = new TestServer(own)) {
            String id = other.api.post(chat + "/terminals", Map.of()).field("id");
            stream = StreamClient.reading(other.api, chat + "/terminals/" + id);
        }

        assertThat(stream.lastMessage("ErrorMessage").get("code").asString()).isEqualTo("shutting_down");
    }

    @Test
    void aClientThatAnswersNoPingIsDropped() throws IOException {
        var limiter = new RequestLimiter();
        var streams = new TerminalStreams(Duration.ofMillis(600));
        var dispatcher = new Dispatcher(
                server.sandboxes,
                new TerminalRoutes(new BodyReader(server.state, limiter), streams, Set.of()).routes(),
                new TokenAuthenticator(server.state, Optional.of("x")),
                limiter,
                new Metrics(),
                (request, response, callback) -> false);

        try (var web = new WebServer(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                        dispatcher,
                        Dispatcher::handleError);
                RawHttp client = RawHttp.visit(
                        URI.create("http://127.0.0.1:" + web.port()),
                        "GET " + open("cat") + "/stream",
                        "Authorization: Bearer x",
                        "Connection: Upgrade",
                        "Upgrade: websocket",
                        "Sec-WebSocket-Version: 13",
                        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")) {
            assertThat(client.readToEnd()).startsWith("HTTP/1.1 101");
            eventually(() -> streams.count() == 0);
        }
    }

    private String open(String command) {
        return chat + "/terminals/"
                + api.post(chat + "/terminals", Map.of("command", command))
                        .is(201)
                        .field("id");
    }
}
