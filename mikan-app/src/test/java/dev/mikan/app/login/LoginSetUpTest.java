package dev.mikan.app.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.Vault;
import dev.mikan.internal.store.vault.TestVaults;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LoginSetUpTest {
    private static final String SERVICE = """
            [{"id": "acme", "authorizationUrl": "https://acme.test/a", "tokenUrl": "https://acme.test/t",
              "clientIdEnvKey": "ACME_ID", "accessTokenEnvKeys": ["ACME_TOKEN"]}]""";

    @TempDir
    Path directory;

    private Vault vault() {
        return TestVaults.open(directory, event -> {}).conversation("D1");
    }

    @Test
    void theConsoleServesThePageForAsLongAsItRuns() throws IOException {
        MikanProcess mikan = MikanProcess.in(directory);
        try (var console = mikan.start("--conversation=D1", "demo")) {
            console.send("/login\n");
            URI link = URI.create(
                    console.awaitOutput("http://127.0.0.1:\\d+/login/\\w{48}").group());
            new Visitor().submit(link, "action", "variable", "name", "A", "value", "1");
            assertThat(mikan.stateDirectory().resolve("vaults/d1/env")).hasContent("A=1");
            console.process().getOutputStream().close();
            assertThat(console.finish())
                    .extracting(Program::exitCode, Program::stderr)
                    .containsExactly(0, "");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theServerServesThePageWithNoTokenAndOnLinkPortNothingElse(boolean ownPort) throws IOException {
        try (var provider = new LoopbackProvider()) {
            MikanProcess mikan = MikanProcess.in(directory)
                    .env(provider.environment())
                    .env("MIKAN_API_TOKEN", "the-operators-token")
                    .env("LINK_PORT", ownPort ? "" + freePort() : "");
            try (var server = mikan.start("serve", "--listen=127.0.0.1:0", "demo")) {
                URI api = URI.create(server.awaitOutput("Listening on (\\S+) ").group(1));
                var visitor = new Visitor();
                String reply = visitor.send(HttpRequest.newBuilder(api.resolve("/v1/conversations/D1/chat"))
                                .header("Authorization", "Bearer the-operators-token")
                                .header("Content-Type", "application/json")
                                .POST(HttpRequest.BodyPublishers.ofString("{\"text\": \"/login\", \"private\": true}")))
                        .body();
                URI link = URI.create(reply.replaceFirst(".*(http://[\\w.:/]+).*\\s*", "$1"));
                assertThat(visitor.get(link.resolve("/v1/conversations")).statusCode())
                        .isEqualTo(ownPort ? 404 : 401);
                visitor.submit(link, "action", "file", "upload", "x".repeat(2 << 20));
                visitor.get(provider.consent(visitor.signIn(link, "acme")));

                Path vault = mikan.stateDirectory().resolve("vaults/d1");
                assertThat(vault.resolve("chosen.bin")).hasSize(2 << 20);
                assertThat(vault.resolve("env"))
                        .content()
                        .matches("ACME_REFRESH=refresh-1\nACME_TOKEN=access-1\n#mikan-refresh acme .*\n");
                String token = link.getPath().substring("/login/".length());
                assertThat(server.stderr()).doesNotContain(token, "access-1", "error");
                assertThat(Program.run(
                                        List.of(
                                                "grep",
                                                "-rl",
                                                token,
                                                mikan.stateDirectory().toString()),
                                        Map.of())
                                .stdout())
                        .isEmpty();
            }
        }
    }

    private static int freePort() throws IOException {
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return free.getLocalPort();
        }
    }

    @Test
    void behindAProxyLinksPathsAndTheCookieFollowLinkUrl() throws IOException {
        int port = freePort();
        try (var server = new LoginServer(Map.of(
                "LINK_URL", "https://localhost/bot/", "MIKAN_LINK_PORT", "" + port, "GITHUB_OAUTH_CLIENT_ID", "id"))) {
            String link = server.issue(vault()).toString();
            assertThat(link).startsWith("https://localhost/bot/login/");
            var page = new Visitor().get(URI.create(link.replace("https://localhost/bot", "http://127.0.0.1:" + port)));
            assertThat(page.body()).contains("href=\"/bot/login/style.css\"", "mikan needs GITHUB_OAUTH_CLIENT_SECRET");
            assertThat(page.headers().firstValue("Set-Cookie").orElseThrow())
                    .endsWith("Path=/bot/login; HttpOnly; SameSite=Lax; Secure");

            try (var second = new LoginServer(Map.of("LINK_PORT", "" + port))) {
                assertThatThrownBy(() -> second.issue(vault())).hasMessageContaining("Set LINK_PORT to a free port");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'', '', 127.0.0.1:0",
        "'', 9000, 127.0.0.1:9000",
        "http://localhost:9001, '', 127.0.0.1:9001",
        "https://mikan.test, '', 127.0.0.1:8181",
        "https://mikan.test, 9000, 0.0.0.0:9000"
    })
    void itListensBeyondThisMachineOnlyWhenBothVariablesSaySo(String url, String port, String expected) {
        LinkAddress address = LinkAddress.from(Map.of("LINK_URL", url, "LINK_PORT", port));
        assertThat(address.listenHost() + ":" + address.listenPort()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "LINK_URL, mikan.test",
        "LINK_URL, https://mikan.test/?a",
        "LINK_PORT, 70000",
        "OAUTH_SERVICES_JSON, {",
        "OAUTH_SERVICES_JSON, {}"
    })
    void aBadVariableIsRefusedByName(String name, String value) {
        try (var server = new LoginServer(Map.of(name, value))) {
            assertThatThrownBy(() -> server.issue(vault()))
                    .isInstanceOf(MikanException.class)
                    .hasMessageStartingWith(name);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "https://acme.test/t, http://acme.test/t, tokenUrl",
        "https://acme.test/a, javascript:x, authorizationUrl",
        "ACME_TOKEN, not a name, accessTokenEnvKeys",
        "clientIdEnvKey, other, clientIdEnvKey"
    })
    void aBadServiceIsRefusedByField(String good, String bad, String field) {
        assertThat(OAuthServices.from(Map.of("OAUTH_SERVICES_JSON", SERVICE)))
                .singleElement()
                .extracting(OAuthService::missing)
                .isEqualTo(List.of("ACME_ID"));
        assertThatThrownBy(() -> OAuthServices.from(Map.of("OAUTH_SERVICES_JSON", SERVICE.replace(good, bad))))
                .hasMessageContaining("service 1: " + field + " must be");
    }

    @Test
    void gitHubsScopesCanBeChosen() {
        assertThat(OAuthServices.from(
                        Map.of("GITHUB_OAUTH_CLIENT_ID", "id", "GITHUB_OAUTH_SCOPES", "repo, workflow gist")))
                .singleElement()
                .extracting(OAuthService::scopes)
                .isEqualTo(List.of("repo", "workflow", "gist"));
    }
}
