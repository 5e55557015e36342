package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Holds the description against the routes. {@link Api} holds it against every reply of every test. */
class OpenApiTest {
    private final Set<String> succeeded = new TreeSet<>();

    @Test
    void itDescribesExactlyTheRoutesWithTheirQueriesAndTokens(@TempDir Path directory) {
        Map<String, JsonNode> operations = OpenApiFile.operations();
        try (var server = new TestServer(directory)) {
            assertThat(server.api.get("/openapi.json").json()).isEqualTo(OpenApiFile.ROOT);
            assertThat(server.server.routes())
                    .map(route -> route.method() + " " + route.path())
                    .containsExactlyInAnyOrderElementsOf(operations.keySet());
            for (Route route : server.server.routes()) {
                JsonNode operation = operations.get(route.method() + " " + route.path());
                assertThat(operation
                                .path("parameters")
                                .valueStream()
                                .map(parameter -> OpenApiFile.resolved(parameter)
                                        .get("name")
                                        .asString()))
                        .containsExactlyElementsOf(route.query());
                assertThat(operation.get("security").valueStream().flatMap(scheme -> scheme.propertyNames().stream()))
                        .containsExactlyElementsOf(
                                switch (route.access()) {
                                    case ANYONE -> List.of();
                                    case OPERATOR -> List.of("operator");
                                    case CONVERSATION -> List.of("operator", "conversation");
                                });
            }
        }
    }

    @Test
    void itListsExactlyTheProblemCodes() {
        assertThat(OpenApiFile.ROOT
                        .at("/components/schemas/Problem/properties/code/enum")
                        .valueStream()
                        .map(JsonNode::asString))
                .containsExactlyElementsOf(Stream.of(Problem.Code.values())
                        .map(Problem.Code::label)
                        .toList());
    }

    @Test
    void everyOperationSucceedsAsDescribedInAContainer(@TempDir Path directory) {
        DockerRig docker = DockerRig.docker();
        PrivateFiles.write(
                directory.resolve("state/settings.json"),
                "{\"sandbox\": {\"memory\": \"64m\", \"max\": {\"memory\": \"256m\"}, \"templates\": {\"big\": {\"memory\": \"128m\"}}}}"
                        .getBytes(UTF_8));
        try (var server = new TestServer(
                directory, builder -> builder.mode("image:" + docker.busybox()).environment(docker.environment()))) {
            try {
                tour(server.api, Api.conversation("群 1"), Api.conversation("群 2"));
            } finally {
                server.sandboxes
                        .list()
                        .forEach(status -> server.sandboxes
                                .conversation(status.id().value())
                                .purge());
            }
        }
        assertThat(succeeded).isEqualTo(OpenApiFile.operations().keySet());
    }

    private void tour(Api api, String chat, String other) {
        Stream.of("/health", "/metrics", "/openapi.json").forEach(path -> ok(api, "GET", path, ""));
        Api scoped = api.as(ok(api, "POST", chat + "/tokens", "").field("token"));
        assertThat(ok(scoped, "GET", chat, "").field("state")).isEqualTo("absent");
        assertThat(ok(scoped, "POST", chat + "/start", "").field("state")).isEqualTo("running");

        ok(api, "PUT", chat + "/vault/env/SECRET", " two\nlines\n");
        ok(api, "PUT", chat + "/vault/files?name=key&target=~/key", "pem");
        ok(api, "GET", chat + "/vault", "");
        ok(api, "PUT", chat + "/egress", Map.of("allow", List.of("example.com")));
        ok(scoped, "GET", chat + "/egress", "");
        ok(scoped, "PUT", chat + "/files?path=/tmp/note", "mine");
        String look = "printf %s \"$SECRET\"; cat ~/key /tmp/note; true";
        var everyField = Map.of(
                "command", look, "cwd", "/", "env", Map.of(), "stdin", "", "timeoutSeconds", 60, "encoding", "utf-8");
        assertThat(ok(scoped, "POST", chat + "/exec", everyField).field("stdout"))
                .isEqualTo(" two\nlines\npemmine");
        assertThat(api.run(other, look)).isEmpty();
        ok(api, "DELETE", chat + "/vault/env/SECRET", "");
        ok(api, "DELETE", chat + "/vault/files?name=key", "");
        ok(
                scoped,
                "POST",
                chat + "/edit",
                Map.of("path", "/tmp/note", "oldText", "m", "newText", "", "replaceAll", true));
        ok(scoped, "GET", chat + "/files?path=/tmp/note", "");
        ok(scoped, "GET", chat + "/dir", "");
        tourFiles(scoped, chat);
        ok(scoped, "DELETE", chat + "/files?path=/tmp/note", "");

        ok(scoped, "POST", chat + "/jobs", Map.of("command", "sleep 300", "cwd", "/", "env", Map.of(), "id", "nap"));
        Stream.of("/jobs", "/jobs/nap", "/jobs/nap/output").forEach(path -> ok(scoped, "GET", chat + path, ""));
        assertThat(ok(api, "GET", "/v1/activity", "").json().findValuesAsString("command"))
                .containsExactly("sleep 300");
        ok(scoped, "DELETE", chat + "/jobs/nap", "");
        ok(scoped, "POST", chat + "/jobs", Map.of("command", "sleep 300", "id", "doze"));
        assertThat(scoped.post(chat + "/jobs/doze/signal", Map.of("signal", "STOP"))
                        .problem(400, "invalid"))
                .contains("TERM");
        assertThat(ok(scoped, "POST", chat + "/jobs/doze/signal", Map.of("signal", "SIGKILL"))
                        .field("state"))
                .isEqualTo("killed");

        var program = Map.of("command", "cat", "cwd", "/", "env", Map.of(), "cols", 100, "rows", 30);
        String terminal = chat + "/terminals/"
                + ok(scoped, "POST", chat + "/terminals", program).field("id");
        ok(scoped, "GET", chat + "/terminals", "");
        ok(scoped, "PUT", terminal + "/size", Map.of("cols", 90, "rows", 20));
        ok(scoped, "POST", terminal + "/input", "typed");
        ok(scoped, "GET", terminal + "/screen", "");
        try (var stream = StreamClient.reading(scoped, terminal)) {
            stream.awaitOutput("typed");
            ok(scoped, "DELETE", terminal, "");
            assertThat(stream.lastMessage("EndMessage").get("outcome").asString())
                    .isEqualTo("cancelled");
            succeeded.add("GET /v1/conversations/{id}/terminals/{terminal}/stream");
        }
        String preview = ok(scoped, "POST", chat + "/previews", Map.of("port", 3000, "ttlSeconds", 600))
                .field("id");
        ok(scoped, "GET", chat + "/previews", "");
        ok(scoped, "DELETE", chat + "/previews/" + preview, "");

        assertThat(scoped.post(chat + "/exec", Map.of("command", "tail /dev/zero"))
                        .field("outcome"))
                .isEqualTo("out_of_memory");
        assertThat(ok(scoped, "PUT", chat + "/limits", Map.of("cpus", 0.5, "memory", "256m"))
                        .json()
                        .get("limits")
                        .toString())
                .isEqualTo("{\"cpus\":0.5,\"memoryBytes\":268435456}");
        assertThat(scoped.put(chat + "/limits", Map.of("memory", "257m")).problem(400, "invalid"))
                .contains("256m");
        assertThat(ok(api, "POST", chat + "/chat", Map.of("text", "/pi-sandbox", "private", true, "admin", false))
                        .field("reply"))
                .contains("256m");
        ok(scoped, "POST", chat + "/mcp", Map.of("jsonrpc", "2.0", "id", 1, "method", "tools/list"));

        assertThat(ok(api, "POST", chat + "/stop", "").field("state")).isEqualTo("stopped");
        assertThat(ok(api, "GET", "/v1/conversations", "").json().findValuesAsString("state"))
                .containsExactlyInAnyOrder("stopped", "running");
        tourSnapshots(api, scoped, chat);
        ok(api, "DELETE", chat, "");
        assertThat(scoped.get(chat).field("state")).isEqualTo("absent");
        ok(api, "DELETE", chat + "?purge=true", "");
        scoped.get(chat).problem(401, "unauthorized");
        ok(api, "DELETE", other + "/tokens", "");
    }

    private void tourFiles(Api scoped, String chat) {
        assertThat(ok(scoped, "PUT", chat + "/dir?path=/tmp/new", "").field("created"))
                .isEqualTo("true");
        ok(scoped, "POST", chat + "/rename", Map.of("from", "/tmp/new", "to", "/tmp/watched"));
        assertThat(ok(scoped, "GET", chat + "/stat?path=/tmp/watched", "").field("mode"))
                .isEqualTo("0755");
        // The reply ends with the directory, which goes once the watch has its descriptor.
        String remove =
                "until grep -qs '^inotify' /proc/*/fdinfo/*; do sleep 0.05; done; mkdir /tmp/watched/x; rm -r /tmp/watched";
        ok(scoped, "POST", chat + "/jobs", Map.of("command", remove));
        assertThat(ok(scoped, "GET", chat + "/watch?path=/tmp/watched&recursive=false", "")
                        .text())
                .containsSubsequence(
                        "event: change", "created", "event: change", "removed", "event: error", "not_found");
    }

    private void tourSnapshots(Api api, Api scoped, String chat) {
        scoped.put(chat + "/template", Map.of("name", "big")).problem(403, "forbidden");
        assertThat(api.put(chat + "/template", Map.of("name", "huge")).problem(404, "not_found"))
                .contains("big");
        assertThat(ok(api, "PUT", chat + "/template", Map.of("name", "big")).field("template"))
                .isEqualTo("big");

        assertThat(ok(scoped, "POST", chat + "/snapshots", "").field("name")).isEqualTo("snapshot-1");
        scoped.post(chat + "/snapshots", Map.of("name", "snapshot-1")).problem(409, "conflict");
        ok(scoped, "POST", chat + "/snapshots/snapshot-1/restore", "");
        scoped.post(chat + "/fork", Map.of("id", "copy")).problem(403, "forbidden");
        Reply fork = ok(api, "POST", chat + "/fork", Map.of("id", "copy", "snapshot", "snapshot-1"));
        assertThat(List.of(fork.field("id"), fork.field("template"))).containsExactly("copy", "big");
        ok(scoped, "DELETE", chat + "/snapshots/snapshot-1", "");
        assertThat(ok(scoped, "GET", chat + "/snapshots", "").json().findValuesAsString("name"))
                .containsExactly("before-restore");
        assertThat(ok(api, "DELETE", chat + "/template", "")
                        .json()
                        .get("template")
                        .isNull())
                .isTrue();
    }

    private Reply ok(Api api, String method, String path, Object body) {
        Reply reply = api.send(method, path, body);
        assertThat(reply.status()).as(reply.text()).isBetween(200, 204);
        String name = OpenApiFile.operationOf(reply).orElseThrow();
        if (body instanceof Map<?, ?>) {
            OpenApiFile.check(
                    OpenApiFile.operations().get(name).requiredAt("/requestBody/content/application~1json/schema"),
                    WireJson.MAPPER.valueToTree(body));
        }
        succeeded.add(name);
        return reply;
    }
}
