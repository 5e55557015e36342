package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The official TypeScript SDK works in a container. {@code work.mjs} and {@code debug.mjs} have the steps and the checks. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TypeScriptClientTest {
    private static final String TOKEN = "the-operators-token";

    private final Path client = Rigs.project().resolve("mikan-app/src/test/mcp-client");
    private MikanProcess mikan;
    private MikanProcess.Running server;
    private String mode;

    @BeforeAll
    void serve(@TempDir Path directory) {
        DockerRig docker = DockerRig.docker();
        assumeTrue(
                Files.isDirectory(client.resolve("node_modules")),
                "needs npm ci in " + client + ", which scripts/test runs");
        mode = "--sandbox=image:" + docker.busybox();
        mikan = MikanProcess.in(directory).env(docker.environment()).env("MIKAN_API_TOKEN", TOKEN);
        PrivateFiles.write(
                mikan.stateDirectory().resolve("settings.json"),
                "{\"sandbox\": {\"memory\": \"48m\", \"max\": {\"memory\": \"256m\"}}}".getBytes(UTF_8));
        server = mikan.start("serve", mode, "--listen", ":0", "workspace");
    }

    @AfterAll
    void cleanUp() {
        if (server != null) {
            server.close();
            mikan.run("rm", "--all").orThrow();
        }
    }

    @ParameterizedTest
    @CsvSource({"stdio, handshake", "http, handshake", "stdio, stateless", "http, stateless"})
    void itWritesRunsEditsFollowsAJobRaisesMemoryAndCancels(String transport, String era) {
        run("work.mjs", transport, era, mode);
    }

    @Test
    void itDrivesPythonsDebuggerToABreakpointAndReadsAVariable() {
        run(
                "debug.mjs",
                "stdio",
                "handshake",
                "--sandbox=image:" + DockerRig.docker().workbench());
    }

    /** {@code stdioMode} is the flag for {@code mikan mcp}. Over HTTP, the server's mode applies. */
    private void run(String script, String transport, String era, String stdioMode) {
        String id = script + " " + transport + " " + era;
        String conversation =
                server.awaitOutput("Listening on (\\S+) ").group(1) + "/v1/conversations/" + id.replace(" ", "%20");
        var command = new ArrayList<>(List.of("node", client.resolve(script).toString(), era, conversation));
        if (transport.equals("stdio")) {
            command.addAll(mikan.command("mcp", stdioMode, "--conversation", id, "workspace"));
        }

        try (var node = mikan.launch(command)) {
            Program end = node.finish();
            assertThat(end.stderr()).isEmpty();
            assertThat(end.orThrow()).isEqualTo("done");
        }
    }
}
