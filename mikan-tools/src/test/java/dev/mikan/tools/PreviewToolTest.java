package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Preview;
import dev.mikan.PreviewLinks;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.DockerRig;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PreviewToolTest {
    private static final PreviewLinks LINKS = secret -> URI.create("http://" + secret + ".localhost:8080/");

    @TempDir
    private Path directory;

    @Test
    void itGivesALinkWithItsEndAndSaysWhetherAServerListens() {
        DockerRig rig = DockerRig.docker();
        try (Sandboxes sandboxes = builder()
                .mode("image:" + rig.busybox())
                .environment(rig.environment())
                .previewLinks(LINKS)
                .open()) {
            Sandbox sandbox = sandboxes.conversation("D1");
            try {
                ToolResult early = preview(sandbox, 3000);

                Preview made = sandbox.previews().list().getFirst();
                assertThat(made.port()).isEqualTo(3000);
                assertThat(early.isError()).isFalse();
                assertThat(early.text())
                        .containsPattern("^http://[0-9a-f]{32}\\.localhost:8080/\n")
                        .contains("in 60 minutes, at " + made.expires().truncatedTo(ChronoUnit.SECONDS))
                        .contains("Nothing listens on port 3000 yet", "background");

                AgentTools.of(sandbox)
                        .call("bash", Map.of("command", "httpd -f -p 127.0.0.1:3000", "background", true));
                await().atMost(Duration.ofMinutes(1))
                        .ignoreExceptions()
                        .untilAsserted(() -> sandbox.ports().connect(3000).close());
                assertThat(preview(sandbox, "3000").text())
                        .startsWith("http://")
                        .doesNotContain("[");
            } finally {
                sandbox.purge();
            }
        }
    }

    @Test
    void whereThePortsAreTheHostsItIsRefusedAndNoLinkIsMade() {
        try (Sandboxes sandboxes = builder().previewLinks(LINKS).open()) {
            Sandbox sandbox = sandboxes.conversation("D1");

            ToolResult result = preview(sandbox, 3000);

            assertThat(result.isError()).isTrue();
            assertThat(result.text()).contains("operator").doesNotContain("http://");
            assertThat(sandbox.previews().list()).isEmpty();
        }
    }

    @Test
    void aPortThatIsMissingOrNoPortIsRefused() {
        try (Sandboxes sandboxes = builder().previewLinks(LINKS).open()) {
            Sandbox sandbox = sandboxes.conversation("D1");

            assertThat(preview(sandbox, "").text()).contains("'port'", "1 to 65535");
            assertThat(preview(sandbox, (1L << 32) + 3000).text()).contains("1 to 65535");
            assertThat(preview(sandbox, "web").text()).contains("'port' must be a whole number");
        }
    }

    private Sandboxes.Builder builder() {
        return Sandboxes.builder().stateDirectory(directory.resolve("state")).workspace(directory.resolve("workspace"));
    }

    private static ToolResult preview(Sandbox sandbox, Object port) {
        return AgentTools.of(sandbox).call("preview", Map.of("port", port));
    }
}
