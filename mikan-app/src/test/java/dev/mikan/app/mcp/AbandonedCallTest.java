package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Sandboxes;
import dev.mikan.app.wire.WireJson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** A client on stdio gives up on a long command, with a cancellation or without a word. */
class AbandonedCallTest {
    private static final String LONG_COMMAND =
            "printf '\\e[1mstep one\\e[m %s\\n' $(echo hunter2-)secret-value; until [ -e go ]; do sleep 0.05; done; echo step two; exit 3";

    private final BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
    private final List<OutputStream> inputs = new ArrayList<>();
    private Path workspace;
    private Sandboxes sandboxes;

    @BeforeEach
    void open(@TempDir Path directory) {
        workspace = directory.resolve("workspace");
        sandboxes = Sandboxes.builder()
                .stateDirectory(directory.resolve("state"))
                .workspace(workspace)
                .open();
        sandboxes.conversation("D1").vault().putEnv("KEY", "hunter2-secret-value");
    }

    @AfterEach
    void close() throws IOException {
        for (OutputStream input : inputs) {
            input.close();
        }
        sandboxes.close();
    }

    @Test
    void afterACancellationTheConversationsNextReplyHasTheOutputSoFarAndOnlyThatOne() throws Exception {
        var client = new Client("D1", Duration.ofHours(1));
        client.startAndCancel();

        assertThat(new Client("D2", Duration.ofHours(1)).bash("echo other")).isEqualTo("other\n");
        assertThat(client.bash("echo next"))
                .startsWith("next\n[About an earlier call")
                .contains("until [ -e go ]", "given up by the client", "background")
                .endsWith("]\nstep one [masked KEY]\n");
        assertThat(client.bash("echo again")).isEqualTo("again\n");
    }

    @Test
    void aReportWaitsForAReplyThatHasRoomForIt() throws Exception {
        var client = new Client("D1", Duration.ofHours(1));
        client.startAndCancel();

        assertThat(client.bash("seq 1980")).endsWith("\n1980\n");
        assertThat(client.bash("true")).contains("step one [masked KEY]");
    }

    @Test
    void aPurgeEndsTheReport() throws Exception {
        var client = new Client("D1", Duration.ofHours(1));
        client.startAndCancel();

        sandboxes.conversation("D1").purge();

        assertThat(client.bash("echo fresh")).isEqualTo("fresh\n");
    }

    @Test
    void aCommandThatOutlastsTheClientsPatienceRunsOnAndLaterRepliesTellOfIt() throws Exception {
        var impatient = new Client("D1", Duration.ZERO);
        var later = new Client("D1", Duration.ofHours(1));
        impatient.send(request(LONG_COMMAND, Map.of()));

        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(
                        () -> assertThat(later.bash("true")).contains("is still running", "do not start it again"));
        Files.createFile(workspace.resolve("go"));

        assertThat(impatient.reply()).isEqualTo("step one [masked KEY]\nstep two\n[Exit code 3.]");
        assertThat(later.bash("true"))
                .contains("in case its reply did not reach you. Exit code 3.")
                .endsWith("]\nstep one [masked KEY]\nstep two\n");
    }

    private static Map<String, Object> request(String command, Map<String, Object> meta) {
        var params = Map.of("name", "bash", "arguments", Map.of("command", command, "timeout", 300), "_meta", meta);
        return Map.of(
                "jsonrpc", "2.0", "id", meta.isEmpty() ? "call" : "long", "method", "tools/call", "params", params);
    }

    private final class Client {
        private final OutputStream requests;
        private final BufferedReader replies;

        Client(String conversation, Duration patience) throws IOException {
            Pipe in = Pipe.open();
            Pipe out = Pipe.open();
            var unused = new McpService(sandboxes, "1", (tool, outcome) -> outcomes.add(outcome), patience)
                    .serve(
                            sandboxes.conversation(conversation),
                            Channels.newInputStream(in.source()),
                            Channels.newOutputStream(out.sink()));
            requests = Channels.newOutputStream(in.sink());
            replies = new BufferedReader(new InputStreamReader(Channels.newInputStream(out.source()), UTF_8));
            inputs.add(requests);
        }

        /** Cancels the long command once its progress shows its first line. */
        void startAndCancel() throws IOException, InterruptedException {
            send(request(LONG_COMMAND, Map.of("progressToken", 1)));
            assertThat(replies.lines()
                            .filter(line -> line.contains("step one"))
                            .findFirst()
                            .orElseThrow())
                    .contains("step one [masked KEY]");
            send(Map.of("jsonrpc", "2.0", "method", "notifications/cancelled", "params", Map.of("requestId", "long")));
            assertThat(outcomes.take()).isEqualTo("cancelled");
        }

        String bash(String command) throws IOException {
            send(request(command, Map.of()));
            return reply();
        }

        void send(Map<String, Object> message) throws IOException {
            requests.write((WireJson.MAPPER.writeValueAsString(message) + "\n").getBytes(UTF_8));
        }

        /** The text of the next reply, past any progress. */
        String reply() throws IOException {
            JsonNode message = WireJson.MAPPER.readTree(replies.readLine());
            return message.has("id")
                    ? message.requiredAt("/result/content/0/text").asString()
                    : reply();
        }
    }
}
