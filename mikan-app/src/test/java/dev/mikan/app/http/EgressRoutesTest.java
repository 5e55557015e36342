package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** The filtered network's routes, chat commands and tools. None of them starts a sandbox. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class EgressRoutesTest {
    private TestServer server;
    private Api api;
    private String id;
    private String chat;

    @BeforeAll
    void startServer(@TempDir Path directory) {
        DockerRig docker = DockerRig.docker();
        PrivateFiles.write(directory.resolve("state/settings.json"), """
                {"sandbox": {"network": "filtered", "egress": {"allow": ["github.com"], "deny": ["bad.example.com"]}}}
                """.getBytes(UTF_8));
        server = new TestServer(
                directory, builder -> builder.mode("image:" + docker.busybox()).environment(docker.environment()));
        api = server.api;
    }

    @BeforeEach
    void pickConversation() {
        id = "c" + Hex.random(4);
        chat = Api.conversation(id);
    }

    @AfterAll
    void stopServer() {
        server.close();
    }

    private String listed(String route, String field) {
        return api.get(chat + route).json().get(field).toString();
    }

    private String say(String text, boolean admin) {
        return api.post(chat + "/chat", Map.of("text", text, "private", true, "admin", admin))
                .field("reply");
    }

    @Test
    void theOperatorReplacesOneConversationsListAndItsTokenOnlyReadsIt() {
        api.put(chat + "/egress", Map.of("allow", List.of("old.example.com"))).is(200);
        String lists = api.put(chat + "/egress", Map.of("allow", List.of("DB.example.com:5432")))
                .text();
        assertThat(lists).isEqualTo("""
                {"filtered":true,"allow":["github.com","db.example.com:5432"],"added":["db.example.com:5432"],\
                "deny":["bad.example.com"],"blocked":[]}""");
        assertThat(api.get(Api.conversation("other") + "/egress").text()).doesNotContain("db.example.com");

        Api scoped = api.as(api.post(chat + "/tokens", "").field("token"));
        scoped.put(chat + "/egress", Map.of("allow", List.of("*"))).problem(403, "forbidden");
        for (Object bad : List.of("example.com", List.of(1), List.of("example.com", "https://example.com/"))) {
            api.put(chat + "/egress", Map.of("allow", bad)).problem(400, "invalid");
        }
        api.put(chat + "/egress", Map.of()).problem(400, "invalid");
        assertThat(scoped.get(chat + "/egress").text()).isEqualTo(lists);
    }

    @Test
    void aVariableIsBoundRotatedAndUnboundAndBindingAllowsNothing() {
        String variable = chat + "/vault/env/T";
        api.put(variable + "?host=github.com", "hunter2").is(204);
        Api.Reply notAllowed = api.put(variable + "?host=github.com&host=api.github.com", "hunter2");
        notAllowed.is(200);
        assertThat(notAllowed.json().get("notices").toString()).contains("allow api.github.com");
        assertThat(listed("/egress", "allow")).isEqualTo("[\"github.com\"]");

        api.put(variable, "hunter3").is(204);
        for (String query : List.of("?host=*", "?host=", "?host=github.com&unbind=true", "?unbind=true&unbind=true")) {
            api.put(variable + query, "hunter4").problem(400, "invalid");
        }
        assertThat(api.put(variable, "hunter4\r\n").problem(400, "invalid")).doesNotContain("hunter");
        api.put(variable + "?unbind=true", "").problem(400, "invalid");
        api.put(variable + "?host=example.com", "").problem(400, "invalid");
        assertThat(listed("/vault", "hosts")).isEqualTo("{\"T\":[\"github.com\",\"api.github.com\"]}");

        api.put(variable + "?unbind=true", "open").is(204);
        assertThat(listed("/vault", "hosts")).isEqualTo("{}");
    }

    @Test
    void onlyAnAdministratorChangesTheListInAChat() {
        assertThat(say("/pi-sandbox allow example.com", false)).startsWith("Only an administrator");
        assertThat(say("/pi-sandbox allow", true)).startsWith("Name one host");
        assertThat(say("/pi-sandbox allow https://example.com/", true)).contains("is not a host");
        assertThat(listed("/egress", "added")).isEqualTo("[]");

        assertThat(say("/pi-sandbox Allow <http://example.com|example.com>", true))
                .isEqualTo("This conversation can now reach example.com.");
        assertThat(say("/pi-sandbox disallow example.com", false)).startsWith("Only an administrator");
        assertThat(say("/pi-sandbox", false)).endsWith("""
                Network: filtered
                Allowed: github.com, example.com
                Added for this conversation: example.com
                Denied: bad.example.com""");
        assertThat(say("/pi-sandbox disallow example.com", true))
                .isEqualTo("Took example.com off this conversation's list.");
        assertThat(say("/pi-sandbox disallow github.com", true)).contains("is not on", "still allows it");
        assertThat(say("/pi-sandbox allow bad.example.com", true)).contains("sandbox.egress.deny");
    }

    @Test
    void copyingAProfileSaysWhichOfItsHostsAreNotAllowed() {
        server.sandboxes.vaults().shared("team").putEnv("T", "hunter2", List.of("api.example.com"));
        assertThat(say("/login copy team", true)).contains("Copied", "allow api.example.com");
    }

    @Test
    void aModelIsToldTheAllowedHostsAndThePlaceholders() {
        api.put(chat + "/vault/env/T?host=github.com", "hunter2").is(204);
        var call = Map.of("name", "sandbox", "arguments", Map.of("action", "status"));
        assertThat(api.post(chat + "/mcp", Map.of("jsonrpc", "2.0", "id", 1, "method", "tools/call", "params", call))
                        .text())
                .contains("Network: filtered", "Allowed hosts: github.com", "Placeholders", "T (github.com)");
    }

    @Test
    void metricsCountVerdictsAndNameNoHost() {
        var metrics = new Metrics();
        var conversation = new ConversationId(id);
        metrics.accept(new Event.Egress(conversation, "a.test", 443, "allowed", "GET /", List.of("T"), 2));
        metrics.accept(new Event.Egress(conversation, "b.test", 443, "allowed", "", List.of(), 1));
        metrics.accept(new Event.Egress(conversation, "c.test", 0, "not_allowed", "", List.of(), 5));
        metrics.accept(new Event.EgressChanged(conversation, List.of("d.test")));
        assertThat(new String(metrics.scrape(server.sandboxes), UTF_8))
                .contains(
                        "mikan_egress_total{verdict=\"allowed\"} 3.0",
                        "mikan_egress_total{verdict=\"not_allowed\"} 5.0",
                        "mikan_egress_secret_requests_total 2.0",
                        "mikan_egress_list_changes_total 1.0")
                .doesNotContain(".test", id);
    }
}
