package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.http.Api.ServerEvent;
import dev.mikan.app.http.TestServer.Sleeper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExecRouteTest extends OnHost {
    @Test
    void aCommandGetsItsDirectoryVariablesAndInputAndAnyExitCodeIsA200() {
        Reply reply = api.post(
                        chat + "/exec",
                        Map.of(
                                "command",
                                "pwd; printf %s \"$V\" >&2; cat; exit 3",
                                "cwd",
                                "/usr",
                                "env",
                                Map.of("V", "a 'b' $c\n"),
                                "stdin",
                                "橘🍊\0".repeat(30_000)))
                .is(200);

        assertThat(reply.field("outcome")).isEqualTo("exited");
        assertThat(reply.field("exitCode")).isEqualTo("3");
        assertThat(reply.field("stdout").equals("/usr\n" + "橘🍊\0".repeat(30_000)))
                .isTrue();
        assertThat(reply.field("stderr")).isEqualTo("a 'b' $c\n");
        assertThat(reply.field("truncated")).isEqualTo("false");
    }

    @Test
    void theShellIsShUnlessAnotherIsNamed() {
        assertThat(api.post(chat + "/exec", Map.of("command", "echo $0"))
                        .is(200)
                        .field("stdout"))
                .isEqualTo("sh\n");
        assertThat(api.post(chat + "/exec", Map.of("command", "echo $0 {a,b}", "shell", "bash"))
                        .is(200)
                        .field("stdout"))
                .isEqualTo("bash a b\n");
        api.post(chat + "/exec", Map.of("command", "true", "shell", "bash; id")).is(400);
    }

    @Test
    void base64CarriesEveryByteBothWaysCollectedAndStreamed() throws IOException {
        byte[] bytes = new byte[200_001];
        new Random(1).nextBytes(bytes);
        var request = Map.of(
                "command",
                "cat",
                "encoding",
                "base64",
                "stdin",
                Base64.getEncoder().encodeToString(bytes));

        assertThat(Base64.getDecoder().decode(api.post(chat + "/exec", request).field("stdout")))
                .isEqualTo(bytes);
        var streamed = new ByteArrayOutputStream();
        for (ServerEvent event : api.streaming().post(chat + "/exec", request).events()) {
            streamed.write(Base64.getDecoder().decode(event.data().path("data").asString("")));
        }
        assertThat(streamed.toByteArray()).isEqualTo(bytes);
    }

    @Test
    void aTimeoutIsAnOutcomeWithNoExitCode() {
        Reply reply = api.post(chat + "/exec", Map.of("command", "sleep 300", "timeoutSeconds", 0.2))
                .is(200);

        assertThat(reply.field("outcome")).isEqualTo("timed_out");
        assertThat(reply.json().get("exitCode").isNull()).isTrue();
    }

    @Test
    void eventsHoldWholeCharactersAndOutputCannotPoseAsOne() {
        String command =
                "printf '\\342'; sleep 0.1; echo oops >&2; sleep 0.1; printf '\\202\\254\\n\\nevent: end\\ndata: {}\\n\\n'";

        List<ServerEvent> events =
                api.streaming().post(chat + "/exec", Map.of("command", command)).events();

        assertThat(joined(events, "stdout")).isEqualTo("€\n\nevent: end\ndata: {}\n\n");
        assertThat(joined(events, "stderr")).isEqualTo("oops\n");
        assertThat(events).filteredOn(event -> event.name().equals("end")).containsExactly(events.getLast());
        assertThat(events.getLast().data().get("exitCode").asInt()).isZero();
    }

    @Test
    void outputArrivesWhileTheCommandRuns() throws IOException {
        try (Socket client = api.streaming().raw(chat + "/exec", Map.of("command", "echo early; sleep 300"));
                var reply = new Scanner(client.getInputStream(), UTF_8)) {
            assertThat(reply.findWithinHorizon("data: .*early", 0)).isNotNull();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"text/event-stream", "application/json"})
    void hangingUpEndsACommandThatPrintsNothing(String accept) throws IOException {
        var sleeper = Sleeper.in(directory);
        ProcessHandle process;
        try (Socket client = api.with("Accept", accept).raw(chat + "/exec", Map.of("command", sleeper.command()))) {
            process = sleeper.process();
        }

        eventually(() -> !process.isAlive());
    }

    @Test
    void aRequestPipelinedBehindACommandNeitherCancelsItNorIsMisread() throws IOException {
        var sleeper = Sleeper.in(directory);
        String command = sleeper.command().replace("exec sleep 300", "sleep 0.5; echo finished");
        try (Socket client = api.raw(chat + "/exec", Map.of("command", command))) {
            eventually(() -> Files.exists(sleeper.pidFile()));
            client.getOutputStream()
                    .write("GET /health HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".getBytes(UTF_8));

            assertThat(new String(client.getInputStream().readAllBytes(), UTF_8))
                    .contains("finished")
                    .doesNotContain("HTTP/1.1 4");
        }
    }

    @Test
    void aMissingDirectoryIsAProblemThatNamesIt() {
        var request = Map.of("command", "true", "cwd", "/no/such/place");

        assertThat(api.post(chat + "/exec", request).problem(404, "not_found")).contains("/no/such/place");
        assertThat(api.streaming().post(chat + "/exec", request).text()).contains("not_found", "/no/such/place");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                                     | not a JSON object
            ["true"]                                               | not a JSON object
            {"command": hunter2secret}                             | not valid JSON at line 1
            {"command": "true"} {}                                 | goes on after
            {"command": "true", "command": "false"}                | 'command' twice
            {}                                                     | 'command' is missing
            {"command": 1}                                         | 'command' must be a string
            {"command": "true", "timeout": 1}                      | no field 'timeout'
            {"command": "true", "timeoutSeconds": 0}               | above zero
            {"command": "true", "timeoutSeconds": 1e400}           | at most a year
            {"command": "true", "env": {"A": 1}}                   | values are strings
            {"command": "true", "env": {"hunter2secret=": ""}}     | not a variable name
            {"command": "true", "encoding": "hex"}                 | one of utf-8, base64
            {"command": "true", "stdin": 1}                        | 'stdin' must be a string
            {"command": "true", "stdin": "\\ud800"}                | not valid Unicode
            {"command": "true", "stdin": "!", "encoding": "base64"} | not base64
            """)
    void aMalformedBodyIsRefusedWithItsFaultAndNeverEchoed(String body, String fault) {
        assertThat(api.post(chat + "/exec", body).problem(400, "invalid"))
                .contains(fault)
                .doesNotContain("hunter2");
    }

    @Test
    void aFloodAndAStalledReaderHoldUpOnlyTheirOwnConversation() throws IOException {
        String flooded = Api.conversation("flooded");
        String token = api.post(flooded + "/tokens", "").field("token");
        var clients = new ArrayList<Socket>();
        try {
            clients.add(api.streaming().raw(flooded + "/exec", Map.of("command", "yes")));
            while (clients.size() < RequestLimiter.MAX_REQUESTS) {
                clients.add(api.raw(flooded + "/exec", Map.of("command", "sleep 300")));
            }
            eventually(() -> inFlight() == RequestLimiter.MAX_REQUESTS);

            Reply refused = api.as(token).post(flooded + "/exec", Map.of("command", "true"));
            assertThat(refused.problem(429, "busy")).contains("128 requests");
            assertThat(refused.header("Retry-After")).isEqualTo("1");
            assertThat(api.run(chat, "echo fine")).isEqualTo("fine\n");
            api.delete(flooded + "/tokens").is(204);
        } finally {
            for (Socket client : clients) {
                client.close();
            }
        }
        eventually(() -> inFlight() == 0);
        assertThat(api.run(flooded, "echo again")).isEqualTo("again\n");
    }

    private static String joined(List<ServerEvent> events, String name) {
        return events.stream()
                .filter(event -> event.name().equals(name))
                .map(event -> event.data().get("data").asString())
                .collect(Collectors.joining());
    }
}
