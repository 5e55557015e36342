package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.mikan.Command;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tools in a container that has no bash and little memory. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SmallContainerTest {
    private Path workspace;
    private Sandboxes.Builder builder;
    private Sandboxes sandboxes;

    @BeforeAll
    void open(@TempDir Path directory) {
        DockerRig docker = DockerRig.docker();
        PrivateFiles.write(
                directory.resolve("state/settings.json"),
                "{\"sandbox\": {\"memory\": \"48m\", \"max\": {\"memory\": \"80m\"}}}".getBytes(UTF_8));
        workspace = directory.resolve("workspace");
        builder = Sandboxes.builder()
                .mode("image:" + docker.busybox())
                .environment(docker.environment())
                .stateDirectory(directory.resolve("state"))
                .workspace(workspace);
        sandboxes = builder.open();
    }

    @AfterAll
    void close() {
        if (sandboxes != null) {
            try (Sandboxes open = sandboxes) {
                open.list()
                        .forEach(
                                status -> open.conversation(status.id().value()).purge());
            }
        }
    }

    @Test
    void withNoBashTheDescriptionSaysSoAndSoDoesACommandThatNeedsIt() {
        AgentTools tools = AgentTools.of(sandboxes.conversation("shell"));

        await().atMost(Duration.ofMinutes(1)).untilAsserted(() -> {
            assertThat(tools.definitions().getFirst().description())
                    .contains("has no bash")
                    .hasSizeLessThanOrEqualTo(1024);
            assertThat(bash(tools, "echo t/{a,b}")).startsWith("t/{a,b}\n").contains("has no bash");
        });
        assertThat(bash(tools, "echo '{a,b}' ${HOME:+$((1 + 1))}")).isEqualTo("{a,b} 2\n");
    }

    @Test
    void theAdviceAfterRunningOutOfMemoryCanBeFollowed() {
        AgentTools tools = AgentTools.of(sandboxes.conversation("memory"));
        String hungry = "dd if=/dev/zero of=/dev/null bs=200M count=1";

        String advice = bash(tools, hungry);
        assertThat(advice).contains("memory limit", "The limit is 48m");
        ToolResult raised = tools.call("sandbox", advice.replaceFirst("(?s).*sandbox (\\{.*}).*", "$1"));
        assertThat(raised.text()).contains("80m memory");

        assertThat(bash(tools, hungry))
                .contains(
                        "memory limit",
                        "80m, the most that the operator allows",
                        "Use less memory",
                        "sandbox.max.memory")
                .doesNotContain("raise");
        tools.call("bash", Map.of("command", hungry, "background", true));
        assertThat(tools.call("job", Map.of("action", "status", "wait", 120)).text())
                .contains("exited with code 137");
        assertThat(tools.call("job", Map.of("action", "output")).text()).contains("the most that the operator allows");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aWaitForAJobDoesNotBringBackASandboxThatIsPurged(boolean byAnotherMikan) {
        Sandbox sandbox = sandboxes.conversation("purged");
        sandbox.jobs().start("quiet", Command.of("sleep 300"));
        var waiting = new FutureTask<>(() -> sandbox.jobs().await("quiet", 0, Duration.ofHours(1)));
        Thread thread = Thread.ofPlatform().start(waiting);
        await().atMost(Duration.ofMinutes(1))
                .until(() -> Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("sleep")));

        try (Sandboxes other = builder.open()) {
            (byAnotherMikan ? other : sandboxes).conversation("purged").purge();
        }

        assertThatThrownBy(waiting::get).hasMessageContaining("stopped during the wait");
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.ABSENT);
        assertThat(sandboxes.list()).noneMatch(status -> status.id().equals(sandbox.id()));
        assertThat(workspace.resolve(sandbox.key())).doesNotExist();
    }

    private static String bash(AgentTools tools, String command) {
        return tools.call("bash", Map.of("command", command)).text();
    }
}
