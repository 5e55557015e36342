package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.util.Hex;
import dev.mikan.testing.BridgeRig;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import dev.mikan.testing.SshRig;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The front doors of the real command line, in the modes that reach their sandbox over a network. */
class RemoteModesTest extends WithMikan {
    private String mode;

    @ParameterizedTest
    @ValueSource(strings = {"firecracker", "cloudflare"})
    void whatIsPushedIsChangedThroughEachFrontDoorAndPulledBack(String scheme) throws Exception {
        useMode(scheme);
        String tree = "t" + Hex.random(6);
        Path log =
                Files.createDirectories(directory.resolve("work").resolve(tree)).resolve("log");
        Files.writeString(log, "host\n");
        assertThat(quietly("", "push", mode, "work", tree)).isEqualTo("Pushed 1 file, 5 bytes.");

        assertThat(quietly(
                        "exec\n",
                        "exec",
                        "-i",
                        mode,
                        "work",
                        "--",
                        "cd " + tree + "; cat >> log; ln -s /etc/passwd out; pwd"))
                .isEqualTo("/workspace/" + tree);
        assertThat(quietly("cd " + tree + "\necho console >> log\n", mode, "work"))
                .isEmpty();
        overHttp("echo http >> " + tree + "/log");
        overMcp("echo mcp >> " + tree + "/log; echo done-$((6 * 7))");
        assertThat(log).hasContent("host\n");

        Program pull = mikan.run("pull", mode, "work", tree);
        assertThat(pull.orThrow()).isEqualTo("Pulled 1 file, 27 bytes.");
        assertThat(pull.stderr()).contains("skipped: '" + tree + "/out' is a symbolic link that leads outside");
        assertThat(log).hasContent("host\nexec\nconsole\nhttp\nmcp\n");
    }

    @Test
    void aRefusedLoginIsOneLine() throws IOException {
        useMode("firecracker");
        Program refused = mikan.run("exec", mode.replace(":root:", ":nobody:"), "work", "--", "true");
        assertThat(refused.exitCode()).isEqualTo(125);
        assertThat(refused.stderr()).hasLineCount(1).contains("refused the login");
    }

    private void useMode(String scheme) throws IOException {
        if (scheme.equals("firecracker")) {
            SshRig rig = SshRig.require();
            mikan.env(rig.environment(directory.resolve("home")));
            mode = "--sandbox=" + rig.mode("root");
        } else {
            mikan.env(BridgeRig.require().worker());
            mode = "--sandbox=cloudflare:doors";
        }
    }

    /** Only progress may stand on stderr. */
    private String quietly(String stdin, String... arguments) {
        Program program = mikan.feed(stdin, arguments);
        assertThat(program.stderr().lines()).allMatch(line -> line.endsWith(" so far."));
        return program.orThrow();
    }

    private void overHttp(String command) throws Exception {
        String token = Hex.random(24);
        mikan.env("MIKAN_API_TOKEN", token);
        try (MikanProcess.Running server = mikan.start("serve", mode, "--listen", "127.0.0.1:0", "work");
                HttpClient http = HttpClient.newBuilder()
                        .version(HttpClient.Version.HTTP_1_1)
                        .build()) {
            String address = server.awaitOutput("Listening on (http://[\\d.:]+)\\S* with")
                    .group(1);
            HttpRequest request = HttpRequest.newBuilder(URI.create(address + "/v1/conversations/default/exec"))
                    .header("Authorization", "Bearer " + token)
                    .header("Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString("{\"command\": \"" + command + "\"}"))
                    .build();
            assertThat(http.send(request, HttpResponse.BodyHandlers.ofString()).body())
                    .contains("\"exitCode\":0");
        }
    }

    private void overMcp(String command) {
        try (MikanProcess.Running server = mikan.start("mcp", mode, "work")) {
            server.send("""
                    {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", \
                    "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}
                    """);
            server.awaitOutput("serverInfo");
            server.send("""
                    {"jsonrpc": "2.0", "method": "notifications/initialized"}
                    {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "bash", "arguments": {"command": "%s"}}}
                    """.formatted(command));
            server.awaitOutput("done-42");
        }
    }
}
