package dev.mikan.backends.cloudflare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.testing.BridgeRig;
import dev.mikan.testing.Wire;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** The example Worker under workerd, with the real SDK. Only the container is a stand-in. */
class WorkerContractTest extends BridgeContract {
    @Override
    protected void configure(Sandboxes.Builder builder) throws IOException {
        builder.mode("cloudflare:worker").environment(BridgeRig.require().worker());
    }

    @Test
    void itStreams() {
        assertThat(can(Capability.STREAMING)).isTrue();
    }

    @Test
    void aSilentTerminalIsEndedSoThatTheSandboxCanSleep() throws IOException {
        var now = new AtomicReference<>(Instant.now());
        Sandboxes.Builder builder =
                Sandboxes.builder().workspace(workspace).stateDirectory(state).clock(now::get);
        configure(builder);
        try (Sandboxes other = builder.open()) {
            Terminal terminal =
                    other.conversation(sandbox().id().value()).terminals().open(TerminalOptions.of("cat"));
            now.updateAndGet(time -> time.plus(Duration.ofMinutes(30)));
            assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Lost("the sandbox was idle"));
        }
    }

    @Test
    void itStillServesTheOriginalProtocol() throws Exception {
        String call = """
                {"sandboxId": "plain", "command": "pwd; echo $V >&2; exit 3", "cwd": "/tmp", "timeoutSeconds": 60, "env": {"V": "a b"}}""";
        assertThat(post(BridgeRig.TOKEN, call))
                .isEqualTo("200 {\"stdout\":\"/tmp\\n\",\"stderr\":\"a b\\n\",\"code\":3}");
        assertThat(post("wrong", call)).startsWith("401 {\"error\":");
        assertThat(post(BridgeRig.TOKEN, "[")).isEqualTo("400 {\"error\":\"The body must be a JSON object\"}");
        assertThat(post(BridgeRig.TOKEN, call.replace("plain", "-bad"))).startsWith("400 {\"error\":\"sandboxId must");
        assertThat(post(BridgeRig.TOKEN, call.replace("\"a b\"", "1"))).startsWith("400 {\"error\":\"env must");
    }

    @Test
    void aWrongTokenIsRefusedAtTheStartAndOpensNoShell() throws IOException {
        String url = BridgeRig.require().worker().get("CLOUDFLARE_SANDBOX_URL");
        try (var bridge = new BridgeClient(BridgeAddress.parse(url, Optional.of("wrong")))) {
            assertRefused(Kind.DENIED, "CLOUDFLARE_SANDBOX_TOKEN", bridge::checkHealth);
            assertThatThrownBy(() -> bridge.shell("plain", new WebSocket.Listener() {}))
                    .hasMessageContaining("HTTP 401");
        }
    }

    @Test
    void aCutConnectionLosesItsCommandAndEndsItInTheSandbox() throws IOException {
        var environment = new HashMap<>(BridgeRig.require().worker());
        try (var wire =
                new Wire(URI.create(environment.get("CLOUDFLARE_SANDBOX_URL")).getPort())) {
            environment.put("CLOUDFLARE_SANDBOX_URL", "http://127.0.0.1:" + wire.port());
            try (Sandboxes wired = Sandboxes.builder()
                    .mode("cloudflare:worker")
                    .workspace(workspace)
                    .stateDirectory(state)
                    .environment(environment)
                    .open()) {
                Sandbox sandbox = wired.conversation(sandbox().id().value());
                String pids = unique();
                Execution execution =
                        sandbox.start(Command.of("echo $$ > " + pids + "; sleep 300"), (stream, bytes) -> {});
                awaitFile(sandbox, pids);
                wire.cut();
                assertThat(execution.await(TIMEOUT).orElseThrow().outcome()).isInstanceOf(Outcome.Lost.class);
                eventually(() -> living(sandbox, pids).isEmpty());
            }
        }
    }

    @Test
    void aRelayThatWasKilledIsStartedAgain() {
        Sandbox sandbox = sandbox();
        String relay = output(sandbox, "grep -ls '^mikan-relay$' /proc/[0-9]*/comm | cut -d / -f 3")
                .strip();
        assertThat(sandbox.run("kill -9 " + relay + "; sleep 300").outcome()).isInstanceOf(Outcome.Lost.class);
        assertThat(output(sandbox, "echo back")).isEqualTo("back\n");
    }

    private static String post(String token, String body) throws Exception {
        var request = HttpRequest.newBuilder(
                        URI.create(BridgeRig.require().worker().get("CLOUDFLARE_SANDBOX_URL") + "/exec"))
                .header("Authorization", "Bearer " + token)
                .POST(HttpRequest.BodyPublishers.ofString(body));
        try (HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
            return response.statusCode() + " " + response.body();
        }
    }
}
