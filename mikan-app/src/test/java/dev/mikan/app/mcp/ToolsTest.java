package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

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
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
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
    void bashGivesBothStreamsAndSaysHowItEnded() throws IOException {
        assertThat(ok("bash", "command", "echo hi")).isEqualTo("hi\n");
        assertThat(ok("bash", "command", "true")).isEqualTo("[No output. Exit code 0.]");
        assertThat(failed("bash", "command", "printf oops >&2; exit 3")).isEqualTo("oops\n[Exit code 3.]");
        assertThat(failed("bash", "command", "sleep 300", "timeout", "0.2"))
                .contains("Timed out after 0.2 s", "background");
    }

    @Test
    void aSecretOrACharacterStaysWholeWhenTheOtherStreamCutsIn() throws IOException {
        String text = ok(
                "bash",
                "command",
                "printf hunter2-; printf '\\342' >&2; sleep 0.1; printf 'secret-value.'; sleep 0.1; printf '\\202\\254' >&2");

        assertThat(text).contains("€", mask(SECRET)).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "seq 2001",
                "seq 100000",
                "yes 橘子🍊 | tr -d '\\n' | head -c 60000",
                "head -c 30000 /dev/zero | tr '\\0' '\\377'"
            })
    void longOutputIsCutToItsEndsAndSavedWholeInAPrivateFile(String command) throws IOException {
        String text = ok("bash", "command", "echo first; " + command + "; echo; echo last");

        assertThat(text).startsWith("first\n").endsWith("\nlast\n");
        assertThat(text.getBytes(UTF_8).length).isBetween(5000, 50_000);
        assertThat(text.lines().count()).isLessThanOrEqualTo(2000);
        Path saved = Path.of(text.replaceFirst("(?s).*All of it is in (\\S+) .*", "$1"));
        try {
            assertThat(Files.readAllBytes(saved))
                    .isEqualTo(sandboxes
                            .conversation("D1")
                            .run("echo first; " + command + "; echo; echo last")
                            .stdoutBytes());
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(saved)))
                    .isEqualTo("rw-------");
            assertThat(text.contains("\ufffd")).isEqualTo(command.contains("377"));
        } finally {
            Files.delete(saved);
        }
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

    @Test
    void readingPageByPageGivesTheWholeFile() throws IOException {
        String content = IntStream.range(0, 5000)
                .mapToObj(i -> "橘".repeat(i / 200) + i + "\n")
                .collect(Collectors.joining());
        Files.writeString(workspace.resolve("long"), content);
        Pattern more = Pattern.compile("\\[Lines \\d+ to \\d+ of 5000\\. For more, pass offset (\\d+)\\.]$");

        var read = new StringBuilder();
        for (String offset = "1"; offset != null; ) {
            String page = ok("read", "path", "long", "offset", offset);
            assertThat(page.getBytes(UTF_8).length).isLessThanOrEqualTo(50_000);
            Matcher note = more.matcher(page);
            offset = note.find() ? note.group(1) : null;
            read.append(note.replaceFirst(""));
        }

        assertThat(read.toString().equals(content)).isTrue();
        assertThat(ok("read", "path", "long", "offset", 2, "limit", 2))
                .isEqualTo("1\n2\n[Lines 2 to 3 of 5000. For more, pass offset 4.]");
        assertThat(failed("read", "path", "long", "offset", 5001)).contains("only 5000 lines");
    }

    @Test
    void readSaysWhatToDoAboutEmptyBinaryHugeAndOneLineFiles() throws IOException {
        ok(
                "bash",
                "command",
                ": >empty; head -c 9 /dev/zero >binary; yes | head -c 9000000 >huge; yes | tr -d '\\n' | head -c 70000 >line");

        assertThat(ok("read", "path", "empty")).isEqualTo("[The file is empty.]");
        assertThat(failed("read", "path", "binary")).contains("is binary");
        assertThat(ok("read", "path", "huge", "limit", 1))
                .isEqualTo("y\n[Lines 1 to 1 of a large file. For more, pass offset 2.]");
        assertThat(ok("read", "path", "line")).hasSizeLessThan(50_000).contains("Line 1 is cut");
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
    void aSecretThatTwoReadsOfAJobWouldSplitIsStillMasked() throws IOException {
        String id = ok(
                        "bash",
                        "background",
                        true,
                        "command",
                        "printf 'key hunter2-'; until [ -e go ]; do sleep 0.02; done; echo secret-value")
                .replaceFirst("Started job (\\S+)\\. .*", "$1");
        await().atMost(Duration.ofMinutes(1))
                .until(() -> ok("job", "action", "status", "id", id).contains("12 bytes"));

        assertThat(ok("job", "action", "output", "id", id))
                .startsWith("key \n")
                .contains("is running", "pass offset 4.");
        Files.createFile(workspace.resolve("go"));
        await().atMost(Duration.ofMinutes(1))
                .until(() -> ok("job", "action", "list").contains(id + " exited with code 0"));
        assertThat(ok("job", "action", "output", "id", id, "offset", 4)).startsWith(mask(SECRET) + "\n[Job");
    }

    @Test
    void wrongArgumentsAreToolErrorsThatNameTheFix() throws IOException {
        assertThat(failed("bash", "command", "true", "conversation", "D2"))
                .contains("no field 'conversation'", "command, timeout, background");
        assertThat(failed("bash", "command", "true", "background", true, "timeout", 1))
                .contains("Leave timeout out");
        assertThat(failed("job", "action", "tail")).contains("list, status, output, kill");
        assertThat(failed("job", "action", "kill")).contains("'id' is missing");
        assertThat(failed("sandbox", "action", "status", "memory", "1g")).contains("use the action set");
        assertThat(failed("sandbox", "action", "set", "cpus", 1)).contains("image:");
        assertThat(ok("sandbox", "action", "status")).contains("Mode: host", "none can be set");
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
