package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.wire.WireJson;
import dev.mikan.testing.MikanProcess;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Requests that grow far beyond their size in memory, against a real mikan that exits when its heap is full. */
class SmallHeapTest {
    private static final int MIB = 1 << 20;
    private static final String CHAT = Api.conversation("D1");

    @TempDir
    Path directory;

    private MikanProcess mikan;
    private MikanProcess.Running process;
    private Api api;

    @BeforeEach
    void limitHeap() {
        mikan = MikanProcess.in(directory)
                .env("MIKAN_API_TOKEN", TestServer.TOKEN)
                .jvmOption("-Xmx128m")
                .jvmOption("-Xmn24m")
                .jvmOption("-XX:+ExitOnOutOfMemoryError");
    }

    @AfterEach
    void neverRanOutOfMemory() {
        try (var ended = process) {
            assertThat(ended.stdout() + ended.stderr()).doesNotContain("OutOfMemoryError");
        }
    }

    @Test
    void theLargestWritesSucceedAtOnceWhateverCharactersTheyHold() throws IOException {
        serve();

        assertThat(atOnce("/mcp", call("write", Map.of("path", "large", "content", wide(31))), 3))
                .allSatisfy(reply -> assertThat(reply.text()).contains("Wrote " + (31 * MIB + 3) + " bytes"));
        assertThat(Files.readString(directory.resolve("workspace/large")).equals(wide(31)))
                .isTrue();
    }

    @Test
    void smallFilesThatHoldHugePicturesAreScaledAtOnce() throws IOException {
        serve();
        Path file = Files.createDirectories(directory.resolve("workspace")).resolve("huge.png");
        ImageIO.write(new BufferedImage(6300, 6300, BufferedImage.TYPE_BYTE_BINARY), "png", file.toFile());

        assertThat(atOnce("/mcp", call("read", Map.of("path", "huge.png")), 6))
                .allSatisfy(reply -> assertThat(reply.text()).contains("image/png", "Scaled down from 6300 by 6300"));
    }

    @Test
    void variablesThatGrowWhenQuotedRunOrAreRefused() {
        serve();

        assertThat(atOnce("/exec", quotes(240), 3)).allMatch(reply -> reply.status() == 413 || reply.status() == 429);
        api.post(CHAT + "/exec", quotes(240)).problem(413, "too_large");
        api.post(CHAT + "/jobs", quotes(240)).problem(413, "too_large");
        api.post(CHAT + "/exec", quotes(45)).problem(413, "too_large");
        assertThat(atOnce("/exec", quotes(15), 8))
                .allMatch(
                        reply -> reply.status() == 429 || reply.field("stdout").equals("128000\n"))
                .anyMatch(reply -> reply.status() == 200);
    }

    @Test
    void textThatTheHeapCannotHoldIsRefusedInAnyField() {
        serve();
        api.put(CHAT + "/files?path=file", "old").is(204);

        assertThat(api.post(CHAT + "/mcp", edit(wide(31))).problem(413, "too_large"))
                .contains("-Xmx");
        api.post(CHAT + "/exec", Map.of("command", wide(31))).problem(413, "too_large");
        api.post(CHAT + "/chat", Map.of("text", wide(31))).problem(413, "too_large");
        assertThat(api.post(CHAT + "/mcp", edit(wide(1))).text()).contains("Replaced");
    }

    @Test
    void longFieldNamesAreNotKeptFromOneRequestToTheNext() {
        serve();

        for (int round = 0; round < 6; round++) {
            String prefix = round + "x".repeat(40_000);
            var names = IntStream.range(0, 500).boxed().collect(Collectors.toMap(n -> n + prefix, n -> 1));
            assertThat(api.post(CHAT + "/exec", names).status()).isBetween(400, 499);
        }
        assertThat(api.run(CHAT, "echo alive")).isEqualTo("alive\n");
    }

    @Test
    void onStdioTheLargestWriteSucceedsAndARefusedCallIsAnsweredUnderItsId() throws IOException {
        process = mikan.start("mcp", "workspace");
        // The id comes last, as the TypeScript SDK sends it.
        String line = "{\"method\":\"tools/call\",\"params\":%s,\"jsonrpc\":\"2.0\",\"id\":\"%s\"}\n";

        process.send(line.formatted(params(call("write", Map.of("path", "large", "content", wide(31)))), "first"));
        process.send(line.formatted(params(edit(wide(31))), "second"));

        process.awaitOutput("\"id\":\"first\".*Wrote");
        process.awaitOutput("\"id\":\"second\".*-Xmx");
        assertThat(Files.size(directory.resolve("workspace/large"))).isEqualTo(wide(31).getBytes(UTF_8).length);
    }

    private void serve() {
        process = mikan.start("serve", "--listen", ":0", "workspace");
        api = new Api(URI.create(process.awaitOutput("Listening on (\\S+) ").group(1)), Map.of()).as(TestServer.TOKEN);
    }

    /** Sends the same request in as many conversations. */
    private List<Reply> atOnce(String route, Object body, int times) {
        byte[] json = WireJson.MAPPER.writeValueAsBytes(body);
        List<CompletableFuture<Reply>> replies = IntStream.range(0, times)
                .mapToObj(n -> api.later(
                        "POST",
                        Api.conversation("c" + n) + route,
                        BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(json))))
                .toList();
        return replies.stream().map(CompletableFuture::join).toList();
    }

    /** One character beyond Latin-1 doubles the size of a Java string. */
    private static String wide(int mebibytes) {
        return "x".repeat(mebibytes * MIB) + "蜜";
    }

    private static Map<String, Object> quotes(int values) {
        String value = "'".repeat(128_000);
        return Map.of(
                "command",
                "echo ${#V0}",
                "env",
                IntStream.range(0, values).boxed().collect(Collectors.toMap(n -> "V" + n, n -> value)));
    }

    private static Map<String, Object> edit(String newText) {
        return call("edit", Map.of("path", "file", "oldText", "old", "newText", newText));
    }

    private static Map<String, Object> call(String tool, Map<String, String> arguments) {
        return McpRouteTest.request("tools/call", Map.of("name", tool, "arguments", arguments));
    }

    private static String params(Map<String, Object> request) {
        return WireJson.MAPPER.writeValueAsString(request.get("params"));
    }
}
