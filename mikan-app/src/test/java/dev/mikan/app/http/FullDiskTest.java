package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.testing.MikanProcess;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** A real {@code mikan serve} whose state directory is a small tmpfs, in a mount namespace of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FullDiskTest {
    private static final String CHAT = Api.conversation("D1");

    private MikanProcess.Running server;
    private Api api;

    @BeforeAll
    void serve(@TempDir Path directory) throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"), "Mounting needs root");
        MikanProcess mikan = MikanProcess.in(directory).env("MIKAN_API_TOKEN", TestServer.TOKEN);
        Files.createDirectory(mikan.stateDirectory());
        var command = new ArrayList<>(List.of(
                "unshare", "-m", "sh", "-c", "mount -t tmpfs -o size=1m,mode=700 state state && exec \"$@\"", "sh"));
        command.addAll(mikan.command("serve", "--listen", ":0", "workspace"));
        server = mikan.launch(command);
        api = new Api(URI.create(server.awaitOutput("Listening on (\\S+) ").group(1)), Map.of()).as(TestServer.TOKEN);
    }

    @AfterAll
    void stop() {
        if (server != null) {
            server.close();
        }
    }

    private void leaveFree(int bytes) {
        api.run(CHAT, "cat /dev/zero >>../state/fill; truncate -s -" + bytes + " ../state/fill");
    }

    @ParameterizedTest
    @CsvSource({"0, 30000", "300000, 200000"})
    void aCommandGivesItsOutcomeWithTheHeadAndTailOfItsOutputAndANotice(int free, int lines) {
        leaveFree(free);
        String all = IntStream.rangeClosed(1, lines).mapToObj(n -> n + "\n").collect(Collectors.joining());

        JsonNode result = api.post(CHAT + "/exec", Map.of("command", "seq " + lines + "; exit 3"))
                .is(200)
                .json();

        assertThat(result.get("exitCode").asInt()).isEqualTo(3);
        assertThat(result.get("truncated").asBoolean()).isTrue();
        assertThat(result.get("stdout").asString())
                .isEqualTo(all.substring(0, 64 << 10) + all.substring(all.length() - (64 << 10)));
        assertThat(result.get("notices").toString()).contains("No space left on device", "64 KiB");
    }

    @Test
    void outputThatStillFitsInMemoryIsWholeAndHasNoNotice() {
        leaveFree(0);

        JsonNode result =
                api.post(CHAT + "/exec", Map.of("command", "seq 20000")).is(200).json();

        assertThat(result.get("stdout").asString()).hasLineCount(20_000);
        assertThat(result.get("truncated").asBoolean()).isFalse();
        assertThat(result.get("notices")).isEmpty();
    }

    @Test
    void theMcpToolsGiveTheOutcomeAndClaimNoSavedCopy() {
        api.post(CHAT + "/jobs", Map.of("id", "counter", "command", "seq 30000"))
                .is(201);
        TestServer.eventually(
                () -> api.get(CHAT + "/jobs/counter").field("state").equals("exited"));
        leaveFree(0);

        String bash = tool("bash", Map.of("command", "seq 30000; exit 3"));
        String job = tool("job", Map.of("action", "output", "id", "counter"));

        assertThat(bash).contains("Exit code 3", "No space left on device");
        // A job's log stays in the sandbox, so it needs no room here.
        assertThat(job).contains("exited with code 0", "To read on from here");
        assertThat(List.of(bash, job))
                .allSatisfy(text -> assertThat(text)
                        .startsWith("1\n2\n")
                        .contains("\n30000\n", "168894 bytes")
                        .doesNotContain("mikan-output"));
    }

    @Test
    void aLineThatTheAuditLogHasNoRoomForCostsOnlyAWarning() {
        leaveFree(0);

        assertThat(api.run(CHAT, "echo ran #" + "x".repeat(10_000))).isEqualTo("ran\n");
        server.awaitOutput("Events are missing from the audit log");
    }

    @Test
    void inputThatCannotBeKeptIsRefusedAndNeverCut() {
        leaveFree(0);
        String large = "x".repeat(200_000);

        api.post(CHAT + "/exec", Map.of("command", "cat >cut", "stdin", large)).problem(500, "storage");
        api.get(CHAT + "/files?path=cut").problem(404, "not_found");
    }

    private String tool(String name, Map<String, String> arguments) {
        return api.post(CHAT + "/mcp", McpRouteTest.request("tools/call", Map.of("name", name, "arguments", arguments)))
                .json()
                .at("/result/content/0/text")
                .asString();
    }
}
