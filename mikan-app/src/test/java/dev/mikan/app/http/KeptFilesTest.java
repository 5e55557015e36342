package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeptFilesTest {
    private final DockerRig engine = DockerRig.docker();
    private final String id = "kept" + Hex.random(4);
    private final String chat = Api.conversation(id);

    @Test
    void aWriteIsWarnedOfExactlyWhenAReplacementLosesItAndTheNoticeNamesWhatIsKept(@TempDir Path directory) {
        try (var server = new TestServer(
                directory, builder -> builder.mode("image:" + engine.busybox()).environment(engine.environment()))) {
            Sandbox sandbox = server.sandboxes.conversation(id);
            try {
                server.api.run(chat, "ln -s /workspace/linked.md link; ln -s $PWD /etc/back");
                List<String> lost =
                        List.of("/workspace/notes.md", "../sibling/a", "/opt/tool", "link", "/workspace/skills2");
                List<String> kept =
                        List.of("own", "~/home", "/workspace/MEMORY.md", "../skills/a/b", "/etc/back/through");
                lost.forEach(path ->
                        assertThat(noticeOfWrite(server, path)).as(path).contains("is lost", "/workspace/" + id));
                kept.forEach(
                        path -> assertThat(noticeOfWrite(server, path)).as(path).isEmpty());
                assertThat(noticeOfWrite(server, "/tmp/scratch")).isEmpty();
                assertThat(tool(server, "write", Map.of("path", "/workspace/notes.md", "content", "a")))
                        .contains("is lost");
                assertThat(tool(server, "edit", Map.of("path", "/workspace/notes.md", "oldText", "a", "newText", "b")))
                        .contains("is lost");
                assertThat(tool(server, "write", Map.of("path", "own", "content", "a")))
                        .isEqualTo("Wrote 1 bytes to own.");

                sandbox.setMount(WorkspaceMount.FULL);
                Result after = sandbox.run("ls own ~/home ../skills/a/b through && ! ls ../notes.md");
                assertThat(after.succeeded()).isTrue();
                assertThat(after.notices())
                        .singleElement()
                        .asString()
                        .contains("Kept: $HOME, /workspace/" + id
                                + ", and the shared MEMORY.md, skills and events. All other files are gone");
            } finally {
                sandbox.purge();
            }
        }
    }

    private String noticeOfWrite(TestServer server, String path) {
        return server.api
                .put(chat + "/files?path=" + Api.encode(path), "text")
                .is(204)
                .header("Mikan-Notice");
    }

    private String tool(TestServer server, String name, Map<String, Object> arguments) {
        return server.api
                .post(chat + "/mcp", McpRouteTest.request("tools/call", Map.of("name", name, "arguments", arguments)))
                .is(200)
                .json()
                .at("/result/content/0/text")
                .asString();
    }
}
