package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.app.wire.WireJson;
import java.awt.image.BufferedImage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** The tools as a client on stdio sees them, in the mode {@code host}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ToolsTest {
    private static final String SECRET = "hunter2-secret-value";

    private Path workspace;
    private Sandboxes sandboxes;
    private OutputStream requests;
    private BufferedReader replies;
    private int lastId;

    @BeforeAll
    void connect(@TempDir Path directory) throws IOException {
        workspace = directory.resolve("workspace");
        sandboxes = Sandboxes.builder()
                .stateDirectory(directory.resolve("state"))
                .workspace(workspace)
                .open();
        Sandbox sandbox = sandboxes.conversation("D1");
        sandbox.vault().putEnv("KEY", SECRET);
        Pipe in = Pipe.open();
        Pipe out = Pipe.open();
        var unused = new McpService(sandboxes, "1", (tool, result) -> {})
                .serve(sandbox, Channels.newInputStream(in.source()), Channels.newOutputStream(out.sink()));
        requests = Channels.newOutputStream(in.sink());
        replies = new BufferedReader(new InputStreamReader(Channels.newInputStream(out.source()), UTF_8));
    }

    @AfterAll
    void disconnect() throws IOException {
        requests.close();
        sandboxes.close();
    }

    @Test
    void aFileIsWrittenEditedAndReadBackWithSecretsMasked() throws IOException {
        assertThat(ok("write", "path", "a/b.txt", "content", "one two two " + SECRET))
                .contains("32 bytes");
        ok("edit", "path", "a/b.txt", "oldText", "one", "newText", "橘");
        assertThat(failed("edit", "path", "a/b.txt", "oldText", "two", "newText", ""))
                .contains("2");

        assertThat(ok("read", "path", "a/b.txt")).isEqualTo("橘 two two " + mask(SECRET));
        assertThat(failed("read", "path", SECRET)).contains("does not exist").doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"png", "jpeg", "gif"})
    void aPictureComesBackAsAnImageWhateverItsName(String format) throws IOException {
        Path file = workspace.resolve("picture");
        ImageIO.write(new BufferedImage(300, 300, BufferedImage.TYPE_INT_RGB), format, file.toFile());

        JsonNode image = call("read", "path", "picture").at("/content/0");

        assertThat(image.get("mimeType").asString()).isEqualTo("image/" + format);
        assertThat(Base64.getDecoder().decode(image.get("data").asString())).isEqualTo(Files.readAllBytes(file));
        Files.write(file, new byte[3_750_000], StandardOpenOption.APPEND);
        assertThat(failed("read", "path", "picture")).contains("3.75 MB");
    }

    @Test
    void aLineThatIsTooLongOrNoJsonGetsAnErrorAndTheSessionGoesOn() throws IOException {
        requests.write((" ".repeat(WireJson.MAX_BYTES + 1) + "\n{oops\n").getBytes(UTF_8));

        assertThat(replies.readLine()).contains("32 MiB");
        assertThat(replies.readLine()).contains("-32700");
        assertThat(ok("bash", "command", "echo still")).isEqualTo("still\n");
    }

    @Test
    void blankLinesAndStrayResponsesAreIgnoredAndAMalformedRequestGetsAnError() throws IOException {
        requests.write("""

                {"jsonrpc":"2.0","id":"stray","result":{}}\r
                {"jsonrpc":"2.0","id":{},"method":"ping"}
                {"jsonrpc":"2.0","id":"after","method":"ping"}\r
                """.getBytes(UTF_8));

        assertThat(replies.readLine()).contains("-32600");
        assertThat(replies.readLine()).isEqualTo("{\"jsonrpc\":\"2.0\",\"id\":\"after\",\"result\":{}}");
    }

    private String mask(String text) {
        return sandboxes.conversation("D1").vault().mask().apply(text);
    }

    private String ok(String tool, Object... arguments) throws IOException {
        return text(call(tool, arguments), false);
    }

    private String failed(String tool, Object... arguments) throws IOException {
        return text(call(tool, arguments), true);
    }

    private static String text(JsonNode result, boolean isError) {
        String text = result.at("/content/0/text").asString();
        assertThat(result.get("isError").asBoolean())
                .withFailMessage(() -> text)
                .isEqualTo(isError);
        return text;
    }

    private JsonNode call(String tool, Object... namesAndValues) throws IOException {
        var arguments = new HashMap<Object, Object>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            arguments.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        var request = Map.of(
                "jsonrpc",
                "2.0",
                "id",
                ++lastId,
                "method",
                "tools/call",
                "params",
                Map.of("name", tool, "arguments", arguments));
        requests.write((WireJson.MAPPER.writeValueAsString(request) + "\n").getBytes(UTF_8));
        return WireJson.MAPPER.readTree(replies.readLine()).required("result");
    }
}
