package dev.mikan.backends.cloudflare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

/** The client against a bridge that misbehaves. */
class BridgeFaultsTest {
    private static final String TOKEN = "a-token-for-this-test";
    private static final Pattern CALL = Pattern.compile("' (\\w+) ([0-9a-f]{32})[ \\w-]*$");

    @TempDir
    Path directory;

    private HttpServer server;
    private final AtomicInteger starts = new AtomicInteger();
    private final AtomicInteger hangUps = new AtomicInteger();
    private final CountDownLatch finished = new CountDownLatch(1);
    private final List<String> commands = new CopyOnWriteArrayList<>();
    private volatile String health = "{\"ok\": true}";
    private volatile Script onCall;

    private interface Script {
        void answer(HttpExchange exchange, String verb, String id) throws IOException, InterruptedException;
    }

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Thread::startVirtualThread);
        server.createContext("/health", exchange -> reply(exchange, 200, health));
        server.createContext("/shell", exchange -> reply(exchange, 500, "{\"error\": \"no container is free\"}"));
        server.createContext("/exec", exchange -> {
            String command = JsonMapper.shared()
                    .readTree(exchange.getRequestBody())
                    .path("command")
                    .stringValue("");
            commands.add(command);
            Matcher call = CALL.matcher(command);
            try (exchange) {
                if (hangUps.getAndDecrement() > 0) {
                    return;
                }
                if (!call.find()) {
                    reply(exchange, 401, "{\"error\": \"Unauthorized\"}");
                } else if (call.group(1).equals("wake")) {
                    say(exchange, call.group(2), "awake " + "0".repeat(32));
                } else {
                    starts.addAndGet(call.group(1).equals("start") ? 1 : 0);
                    onCall.answer(exchange, call.group(1), call.group(2));
                }
            } catch (InterruptedException e) {
                throw new IOException(e);
            }
        });
        server.start();
    }

    @AfterEach
    void stop() {
        finished.countDown();
        server.stop(0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            401 | {"error": "Unauthorized"}                    | DENIED      | Set CLOUDFLARE_SANDBOX_TOKEN
            500 | {"error": "out of a-token-for-this-test"}    | UNAVAILABLE | (HTTP 500): out of ***. Check the Worker's log. The command may have run.
            502 | <html>Bad gateway</html>                     | UNAVAILABLE | HTTP 502 with a web page
            200 | <html>Sign in</html>                         | UNAVAILABLE | HTTP 200 with a web page
            302 | moved                                        | UNAVAILABLE | redirect
            200 | {"stdout": "hi", "stderr": ""}               | UNAVAILABLE | no exit code
            200 | {"stdout": "hi", "code": "0"}                | UNAVAILABLE | no exit code
            200 | {"stdout": "", "stderr": "", "code": 0}      | UNAVAILABLE | did not run mikan's script
            """)
    void aBadReplyIsAClearErrorAndIsNotRetried(int status, String body, Kind kind, String words) {
        onCall = (exchange, verb, id) -> reply(exchange, status, body);
        assertRefused(kind, words, () -> run(Command.of("true")));
        assertThat(starts).hasValue(1);
    }

    @Test
    void aCallThatWasTurnedAwayIsSentAgain() {
        onCall = (exchange, verb, id) -> {
            if (starts.get() < 3) {
                turnAway(exchange, "0");
            } else {
                exit(exchange, id, 7);
            }
        };
        assertThat(run(Command.of("true")).exitCode()).hasValue(7);
    }

    @ParameterizedTest
    @CsvSource({"0, 3", "60, 1"})
    void aLastingRateLimitIsReported(String retryAfter, int attempts) {
        onCall = (exchange, verb, id) -> turnAway(exchange, retryAfter);
        assertRefused(Kind.BUSY, "HTTP 429", () -> run(Command.of("true")));
        assertThat(starts).hasValue(attempts);
    }

    @Test
    void aCommandWhoseReplyNeverCameIsLostAndIsNotSentAgain() {
        onCall = (exchange, verb, id) -> exchange.close();
        assertThat(run(Command.of("true")).outcome()).isInstanceOf(Outcome.Lost.class);
        assertThat(starts).hasValue(1);
    }

    @Test
    void oneFailedQuestionDoesNotLoseARunningCommand() {
        var questions = new AtomicInteger();
        onCall = (exchange, verb, id) -> {
            if (verb.equals("start")) {
                say(exchange, id, "running");
            } else if (questions.incrementAndGet() == 1) {
                reply(exchange, 502, "<html>");
            } else {
                exit(exchange, id, 4);
            }
        };
        assertThat(run(Command.of("true")).exitCode()).hasValue(4);
        assertThat(starts).hasValue(1);
    }

    @Test
    void theTimeoutHoldsWhenTheBridgeStallsHalfwayThroughAReply() {
        onCall = (exchange, verb, id) -> {
            exchange.sendResponseHeaders(200, 100);
            exchange.getResponseBody().flush();
            finished.await();
        };
        assertThat(run(Command.of("sleep 9").withTimeout(Duration.ofMillis(100)))
                        .outcome())
                .isInstanceOfSatisfying(
                        Outcome.Lost.class, lost -> assertThat(lost.reason()).contains("did not confirm"));
    }

    @Test
    void aReplyOfAnyLengthIsNotKept() {
        onCall = (exchange, verb, id) -> reply(exchange, 200, "x".repeat(9 << 20));
        assertThat(run(Command.of("true")).outcome().toString()).contains("Lost", "8 MiB");
    }

    @Test
    void theCommandThatTheSdkLogsHoldsNoSecret() {
        onCall = (exchange, verb, id) -> exit(exchange, id, 0);
        assertThat(run(Command.of("echo in-the-script").withEnv("KEY", "in-a-variable"))
                        .succeeded())
                .isTrue();
        assertThat(commands)
                .hasSize(2)
                .noneMatch(command -> command.contains("in-the-script") || command.contains("in-a-variable"));
    }

    @Test
    void aShellThatCannotBeOpenedGivesTheWorkersReason() {
        health = "{\"ok\": true, \"shell\": 1}";
        assertRefused(Kind.UNAVAILABLE, "no container is free", () -> run(Command.of("true")));
    }

    @Test
    void aShellProtocolFromTheFutureIsLeftUnused() {
        health = "{\"ok\": true, \"shell\": 2}";
        try (Sandboxes sandboxes = builder().open()) {
            assertThat(sandboxes.capabilities()).doesNotContain(Capability.STREAMING);
        }
    }

    @Test
    void anUnhealthyOrAbsentBridgeIsRefusedAtTheStart() {
        health = "{\"ok\": false}";
        assertRefused(
                Kind.UNAVAILABLE, "did not answer /health", () -> builder().open());
        server.stop(0);
        assertRefused(
                Kind.UNAVAILABLE,
                "Could not reach the bridge at http://127.0.0.1:",
                () -> builder().open());
        assertRefused(
                Kind.INVALID,
                "Set CLOUDFLARE_SANDBOX_URL",
                () -> builder().environment(Map.of()).open());
    }

    @Test
    void doctorFindsAWrongTokenBehindAnOpenHealthRouteAndAClosedConnection() {
        hangUps.set(1);
        assertThat(builder().diagnose())
                .filteredOn(finding -> finding.level() == Finding.Level.PROBLEM)
                .singleElement()
                .satisfies(finding -> assertThat(finding.detail()).contains("HTTP 401"));
    }

    private Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .mode("cloudflare:bot")
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .environment(Map.of(
                        "MIKAN_CLOUDFLARE_SANDBOX_URL",
                        "http://127.0.0.1:" + server.getAddress().getPort() + "/",
                        "CLOUDFLARE_SANDBOX_TOKEN",
                        TOKEN));
    }

    private Result run(Command command) {
        try (Sandboxes sandboxes = builder().open()) {
            return sandboxes.conversation("D1").run(command);
        }
    }

    private static void assertRefused(Kind kind, String words, ThrowingCallable action) {
        assertThatThrownBy(action)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContaining(words)
                .hasMessageNotContaining(TOKEN);
    }

    private static void turnAway(HttpExchange exchange, String retryAfter) throws IOException {
        exchange.getResponseHeaders().set("Retry-After", retryAfter);
        reply(exchange, 429, "slow down");
    }

    private static void exit(HttpExchange exchange, String id, int code) throws IOException {
        String empty = Base64.getEncoder().encodeToString(("<" + id + ">").getBytes(UTF_8));
        say(exchange, id, "exited " + code + "\n" + empty + "\n" + empty);
    }

    private static void say(HttpExchange exchange, String id, String answer) throws IOException {
        reply(exchange, 200, JsonMapper.shared().writeValueAsString(Map.of("stdout", id + " " + answer, "code", 0)));
    }

    private static void reply(HttpExchange exchange, int status, String body) throws IOException {
        byte[] bytes = body.getBytes(UTF_8);
        try (exchange) {
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        }
    }
}
