package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.MikanProcess.Running;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The command line on a real container engine. */
class EngineCommandsTest extends WithMikan {
    private final DockerRig engine = DockerRig.docker();
    private final String image = "--sandbox=image:" + engine.busybox();
    private final String id = "Cli" + Hex.random(4);
    private final String key = id.toLowerCase(Locale.ROOT);
    private final String conversation = "--conversation=" + id;
    private final String container = "mikan-sandbox-" + key;

    @BeforeEach
    void useTheEngine() {
        mikan.env(engine.environment());
    }

    @AfterEach
    void removeWhatIsLeft() {
        engine.tryCli("rm", "--force", container, key);
        engine.tryCli("network", "rm", "mikan-sandbox-net-" + key);
    }

    @Test
    void aSecretReachesItsCommandAndNoArgumentListInspectionOrLog() throws IOException {
        String secret = "secret-" + Hex.random(12);
        mikan.feed(secret, "vault", "set", "GH_TOKEN", conversation).orThrow();
        String script = "echo $GH_TOKEN > t; ls /workspace; echo running; while [ ! -e done ]; do sleep 0.1; done";

        // Its stdin stays open all along.
        try (Running running = mikan.start("exec", image, conversation, "demo", "--", script)) {
            running.awaitOutput("running");
            assertThat(ProcessHandle.allProcesses()
                            .map(process -> process.info().commandLine().orElse("")))
                    .anyMatch(line -> line.contains("java"))
                    .noneMatch(line -> line.contains(secret));
            assertThat(engine.cli("inspect", container)).doesNotContain(secret);
            Files.createFile(directory.resolve("demo/" + id + "/done"));

            Program ran = running.finish();
            assertThat(ran.orThrow().lines()).containsExactly(id, "MEMORY.md", "events", "skills", "running");
            assertThat(ran.stderr()).isEmpty();
        }
        assertThat(directory.resolve("demo/" + id + "/t")).hasContent(secret);
        assertThat(Program.run(
                                List.of(
                                        "grep",
                                        "-rl",
                                        secret,
                                        mikan.stateDirectory().toString()),
                                Map.of())
                        .orThrow())
                .isEqualTo(
                        mikan.stateDirectory().resolve("vaults/" + key + "/env").toString());
    }

    @Test
    void inAnExistingContainerExecEndsWhileItsOwnStdinStaysOpen() {
        engine.cli(
                "run",
                "-d",
                "--init",
                "--network=none",
                "-w",
                "/workspace",
                "--name",
                key,
                engine.busybox(),
                "sleep",
                "300");

        try (Running running = mikan.start("exec", "--sandbox=container:" + key, "demo", "--", "cat; echo hi")) {
            assertThat(running.finish().orThrow()).isEqualTo("hi");
        }
    }

    @Test
    void sandboxesAreListedStoppedAndRemovedWithNoModeOrWorkspaceGiven() throws IOException {
        settings("{\"cpus\": 0.5, \"memory\": \"64m\", \"boost\": {\"memory\": \"128m\"}}");
        mikan.feed("x", "vault", "set", "KEPT", conversation).orThrow();
        Program console = mikan.feed("touch kept\ntail /dev/zero\n/pi-sandbox boost\n", image, conversation, "demo");
        assertThat(console.stderr()).contains("memory limit killed the command");
        Path kept = directory.resolve("demo/" + id + "/kept");

        Program listing = mikan.run("ls");
        assertThat(listing.stderr()).contains("Showing image:" + engine.busybox());
        assertThat(listing.orThrow())
                .matches("CONVERSATION +STATE +LIMITS +CPU +MEMORY +LAST USE +DISK +TEMPLATE\n" + id
                        + " +running +0.5 CPU, 128m memory \\(boosted\\) +\\d+% +[\\d.]+[kmg] +\\d+ \\w+ ago +- +-");
        assertThat(mikan.run("prune", "--json").orThrow()).isEqualTo("{\"stopped\":[]}");

        assertThat(mikan.run("stop", "--all").stderr()).isEqualTo("mikan: Stopped the sandbox of '" + id + "'.\n");
        JsonNode listed = json(mikan.run("ls", "--json").orThrow()).get(0);
        assertThat(listed.get("state").asString()).isEqualTo("stopped");
        assertThat(listed.get("limits").toString()).isEqualTo("{\"cpus\":0.5,\"memoryBytes\":67108864}");
        assertThat(listed.get("usage").isNull()).isTrue();

        mikan.run("rm", conversation).orThrow();
        assertThat(engine.tryCli("inspect", container).exitCode()).isNotZero();
        assertThat(mikan.run("rm", "--all").stderr()).contains("no sandboxes in image:" + engine.busybox());
        assertThat(kept).exists();
        assertThat(mikan.stateDirectory().resolve("vaults/" + key + "/env")).exists();

        assertThat(mikan.run("rm", "--purge", conversation + "x").stderr()).contains("no such conversation");
        assertThat(mikan.run("rm", "--purge", conversation).stderr()).contains("Purged '" + id + "': its sandbox");
        assertThat(kept.getParent()).doesNotExist();
        assertThat(mikan.stateDirectory().resolve("vaults/" + key)).doesNotExist();
    }

    @Test
    void anIdInThePlaceOfTheWorkspaceDoesNotPurgeTheDefaultConversation() throws IOException {
        mikan.feed("x", "vault", "set", "KEPT").orThrow();
        mikan.run("exec", image, conversation, "demo", "--", "true").orThrow();
        // As it is for someone who stands in the workspace.
        Files.createDirectory(directory.resolve(id));

        for (String word : List.of(id, "mistyped")) {
            Program refused = mikan.run("rm", "--purge", word);
            assertThat(refused.exitCode()).isEqualTo(2);
            assertThat(refused.stderr()).contains("--conversation=ID").hasLineCount(1);
        }

        assertThat(mikan.run("vault", "list").orThrow()).isEqualTo("KEPT");
        assertThat(directory.resolve("mistyped")).doesNotExist();
    }

    @Test
    void pruneStopsAnIdleSandbox() throws IOException {
        settings("{\"idleTimeout\": \"1s\"}");
        mikan.run("exec", image, conversation, "demo", "--", "true").orThrow();

        await().atMost(Duration.ofSeconds(60))
                .until(() -> mikan.run("prune").stderr().contains(id));

        assertThat(engine.cli("inspect", "-f", "{{.State.Running}}", container)).isEqualTo("false");
    }

    @Test
    void doctorPassesASoundSetUpAndNamesWhatIsWrongWithAnother() {
        assertThat(mikan.run("doctor", image, "demo").orThrow())
                .containsPattern("(?m)^ok +java")
                .doesNotContain("problem");

        mikan.env("DOCKER_HOST", "unix://" + directory.resolve("no.sock"));
        Program sick = mikan.run("doctor", "--json", image, "demo");
        assertThat(sick.exitCode()).isEqualTo(1);
        assertThat(json(sick.stdout()).values()).anySatisfy(finding -> {
            assertThat(finding.get("level").asString()).isEqualTo("problem");
            assertThat(finding.get("detail").asString()).contains("no.sock");
        });
    }

    private static JsonNode json(String text) {
        return JsonMapper.shared().readTree(text);
    }
}
