package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.http.TestServer.Sleeper;
import dev.mikan.app.wire.WireJson;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** A real {@code mikan serve}, with a heap that is smaller than what passes through it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ServeProcessTest {
    private static final int MIB = 1 << 20;
    private static final long BULK = 160L * MIB;
    private static final String CHAT = Api.conversation("D1");

    private Path directory;
    private MikanProcess mikan;
    private MikanProcess.Running server;
    private Api api;

    @BeforeAll
    void serve(@TempDir Path shared) throws IOException {
        directory = shared;
        mikan = MikanProcess.in(shared)
                .jvmOption("-Xmx128m")
                .jvmOption("-Xmn16m")
                .jvmOption("-XX:+ExitOnOutOfMemoryError");
        server = mikan.start("serve", "--listen", ":0", "--grace", "2s", "workspace");
        URI address = URI.create(server.awaitOutput("Listening on (http://127\\.0\\.0\\.1:\\d+) ")
                .group(1));
        api = new Api(address, Map.of())
                .as(Files.readString(mikan.stateDirectory().resolve("api-token"))
                        .strip());
    }

    @AfterAll
    void stop() {
        server.close();
    }

    @Test
    void aCommandMayHaveOneMebibyte() {
        String command = "echo ran #" + "x".repeat(MIB - 10);

        assertThat(api.run(CHAT, command)).isEqualTo("ran\n");
        assertThat(api.post(CHAT + "/exec", Map.of("command", command + "x")).problem(413, "too_large"))
                .contains("1 MiB");
    }

    @Test
    void aVariableMayHave128000Bytes() {
        String value = "x".repeat(128_000);

        assertThat(api.post(CHAT + "/exec", Map.of("command", "echo ${#V}", "env", Map.of("V", value)))
                        .field("stdout"))
                .isEqualTo("128000\n");
        assertThat(api.post(CHAT + "/exec", Map.of("command", "true", "env", Map.of("V", value + "x")))
                        .problem(413, "too_large"))
                .contains("128,000");
        api.put(Api.conversation("big") + "/vault/env/V", value).is(204);
        assertThat(api.put(CHAT + "/vault/env/V", value + "x").problem(413, "too_large"))
                .contains("128,000");
    }

    @Test
    void aVaultFileMayHaveTenMebibytesWhetherOrNotItsLengthIsDeclared() {
        String file = Api.conversation("big") + "/vault/files?name=big";

        api.put(file, new byte[10 * MIB]).is(204);
        assertThat(api.put(file, new byte[10 * MIB + 1]).problem(413, "too_large"))
                .contains("10 MiB");
        api.put(file, BodyPublishers.ofInputStream(() -> zeros(10 * MIB + 1))).problem(413, "too_large");
    }

    @Test
    void aBodyMayHave32MebibytesAndALongerOneIsRefusedUnread() throws IOException {
        String frame = "{\"command\":\"wc -c\",\"stdin\":\"%s\"}";
        int room = 32 * MIB - frame.length() + 2;

        assertThat(api.post(CHAT + "/exec", frame.formatted("x".repeat(room)))
                        .field("stdout")
                        .strip())
                .isEqualTo(String.valueOf(room));
        for (String route : List.of("/exec", "/mcp")) {
            try (Socket client = api.raw("POST", CHAT + route, 32 * MIB + 1, "")) {
                assertThat(new String(client.getInputStream().readAllBytes(), UTF_8))
                        .startsWith("HTTP/1.1 413")
                        .contains("32 MiB");
            }
        }
    }

    @Test
    void theLargestMcpWriteFitsInTheHeap() throws IOException {
        var call = Map.<String, Object>of(
                "name", "write", "arguments", Map.of("path", "large", "content", "x".repeat(31 * MIB)));

        assertThat(api.post(CHAT + "/mcp", McpRouteTest.request("tools/call", call))
                        .text())
                .contains("Wrote");
        assertThat(Files.size(directory.resolve("workspace/large"))).isEqualTo(31 * MIB);
    }

    @Test
    void aBodyMayHave64LevelsAndNoFloodOfTinyValues() {
        IntFunction<String> nested = levels -> "{\"command\":" + "[".repeat(levels - 1) + "]".repeat(levels - 1) + "}";

        assertThat(api.post(CHAT + "/exec", nested.apply(64)).problem(400, "invalid"))
                .contains("must be a string");
        assertThat(api.post(CHAT + "/exec", nested.apply(65)).problem(413, "too_large"))
                .contains("64 levels");
        assertThat(api.post(CHAT + "/exec", "{\"env\":[" + "{},".repeat(3 * MIB) + "{}]}")
                        .problem(413, "too_large"))
                .contains("20,000");
    }

    @Test
    void aCollectedStreamKeepsSixteenMebibytesOfHeadAndTail() {
        IntFunction<Reply> printing = size -> api.post(
                CHAT + "/exec",
                Map.of("command", "printf A; head -c " + (size - 2) + " /dev/zero | tr '\\0' x; printf Z"));

        assertThat(printing.apply(16 * MIB).field("truncated")).isEqualTo("false");
        var cut = printing.apply(16 * MIB + 1).json();
        assertThat(cut.get("truncated").asBoolean()).isTrue();
        assertThat(cut.get("stdout").asString().equals("A" + "x".repeat(16 * MIB - 2) + "Z"))
                .isTrue();
    }

    @Test
    void manyLargeResultsAtOnceFitInTheHeap() {
        var request = Map.of("command", "head -c 17000000 /dev/zero", "encoding", "base64");

        var lengths = Stream.generate(() -> api.open("POST", CHAT + "/exec", request, BodyHandlers.ofInputStream()))
                .limit(9)
                .toList();

        assertThat(lengths).allMatch(reply -> count(reply.join().body()) > 16 * MIB / 3 * 4);
    }

    @Test
    void filesAndStreamedOutputMayBeLargerThanTheHeap() {
        api.put(CHAT + "/files?path=bulk", BodyPublishers.ofInputStream(() -> zeros(BULK)))
                .is(204);

        assertThat(count(api.open("GET", CHAT + "/files?path=bulk", "", BodyHandlers.ofInputStream())
                        .join()
                        .body()))
                .isEqualTo(BULK);
        var cat = Map.of("command", "cat bulk", "encoding", "base64");
        assertThat(count(api.streaming()
                        .open("POST", CHAT + "/exec", cat, BodyHandlers.ofInputStream())
                        .join()
                        .body()))
                .isGreaterThan(BULK / 3 * 4);
        api.delete(CHAT + "/files?path=bulk").is(204);
    }

    @Test
    void anMcpCommandsOutputMayBeLargerThanTheHeap() throws IOException {
        var call = Map.<String, Object>of(
                "name", "bash", "arguments", Map.of("command", "yes 0123456789 | head -c " + BULK));

        String text = api.post(CHAT + "/mcp", McpRouteTest.request("tools/call", call))
                .text();

        Path saved = Path.of(text.replaceFirst("(?s).* is in (\\S+) .*", "$1"));
        assertThat(Files.size(saved)).isEqualTo(BULK);
        Files.delete(saved);
    }

    @Test
    void aSecondServerOnTheSamePortSaysSoInOneLine() {
        Program second =
                mikan.run("serve", "--listen", "127.0.0.1:" + api.base().getPort(), "workspace");

        assertThat(second.exitCode()).isEqualTo(1);
        assertThat(second.stderr()).hasLineCount(1).contains("already in use", "--listen");
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void onTermShortCommandsFinishLongOnesAreCancelledAndNewOnesAreRefused() throws IOException {
        var sleeper = Sleeper.in(directory);
        var slow = api.later("POST", CHAT + "/exec", Map.of("command", sleeper.command()));
        var quick = api.later(
                "POST", CHAT + "/exec", Map.of("command", "touch ready; until [ -e go ]; do sleep 0.02; done"));
        ProcessHandle process = sleeper.process();
        eventually(() -> Files.exists(directory.resolve("workspace/ready")));

        server.signal("TERM");
        eventually(() -> api.get("/health").status() == 503);
        Files.createFile(directory.resolve("workspace/go"));

        api.post(CHAT + "/exec", Map.of("command", "true")).problem(503, "shutting_down");
        assertThat(quick.join().field("outcome")).isEqualTo("exited");
        assertThat(slow.join().field("outcome")).isEqualTo("cancelled");
        Program end = server.finish();
        assertThat(end.exitCode()).isZero();
        assertThat(end.stderr().lines())
                .as("the isolation warning, the address and the farewell")
                .hasSize(3);
        assertThat(process.isAlive()).isFalse();
        var last = WireJson.MAPPER.readTree(
                Files.readAllLines(mikan.stateDirectory().resolve("audit/audit.jsonl"))
                        .getLast());
        assertThat(last.get("outcome").asString()).isEqualTo("cancelled");
    }

    private static long count(InputStream in) {
        try (in) {
            return in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static InputStream zeros(long size) {
        byte[] block = new byte[MIB];
        return new SequenceInputStream(Collections.enumeration(LongStream.iterate(
                        size, left -> left > 0, left -> left - MIB)
                .mapToObj(left -> new ByteArrayInputStream(block, 0, (int) Math.min(left, MIB)))
                .toList()));
    }
}
