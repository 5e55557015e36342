package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.DockerRig;
import dev.mikan.testing.MikanProcess;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An operator at the command line, beside a real server with three busy conversations. */
@Execution(ExecutionMode.CONCURRENT)
class OperatorTest {
    @ParameterizedTest
    @ValueSource(strings = {"local", "image:localhost/busybox:1"})
    void seesWhoRunsWhatWhoFilledTheDiskAndWhyAJobFailed(String mode, @TempDir Path directory) throws IOException {
        MikanProcess mikan = MikanProcess.in(directory).env("MIKAN_API_TOKEN", TestServer.TOKEN);
        mikan.env("DOCKER_HOST", DockerRig.docker().host());
        // A short idle time makes for frequent sweeps.
        Files.writeString(
                Files.createDirectory(mikan.stateDirectory()).resolve("settings.json"),
                "{\"sandbox\": {\"disk\": \"1g\", \"templates\": {\"brief\": {\"idleTimeout\": \"2s\"}}}}");
        List<String> chats = List.of(Api.conversation("alice"), Api.conversation("bob"), Api.conversation("carol"));
        try (MikanProcess.Running server = mikan.start("serve", "--sandbox=" + mode, "--listen", ":0", "workspace")) {
            Api api = new Api(
                            URI.create(
                                    server.awaitOutput("Listening on (\\S+) ").group(1)),
                            Map.of())
                    .as(TestServer.TOKEN);
            api.put(chats.get(0) + "/vault/env/TOKEN", "hunter2-hunter2").is(204);
            var unused =
                    api.later("POST", chats.get(0) + "/exec", Map.of("command", "sleep 300 # hunter2-hunter2 \033[2J"));
            api.run(chats.get(1), "head -c 30000000 /dev/zero > ~/large");
            api.post(chats.get(1) + "/jobs", Map.of("id", "server", "command", "sleep 301"))
                    .is(201);
            api.post(chats.get(2) + "/jobs", Map.of("id", "nightly", "command", "exit 3"))
                    .is(201);
            api.post(chats.get(2) + "/terminals", Map.of()).is(201);
            TestServer.eventually(
                    () -> api.get(chats.get(1)).json().get("diskBytes").asLong(0) >= 30_000_000
                            && Files.readString(mikan.stateDirectory().resolve("audit/audit.jsonl"))
                                    .contains("job_end"));
            TestServer.eventually(() -> mikan.run("ps").orThrow().lines().count() == 4);

            assertThat(mikan.run("ps").orThrow())
                    .containsPattern("alice +command +- +\\d+ \\w+ +sleep 300 # ")
                    .containsPattern("bob +job +server +\\d+ \\w+ +sleep 301")
                    .containsPattern("carol +terminal +\\S+ +\\d+ \\w+ +\\(shell\\)")
                    .doesNotContain("hunter2", "\033");
            assertThat(mikan.run("ls").orThrow()).containsPattern("bob +running .* 28\\.\\d+m +-");
            assertThat(mikan.run("log", "--failed", "--since=1d").orThrow())
                    .matches("[-\\d]+ [:\\d]+  carol  job nightly exited with 3: exit 3");

            server.process().destroyForcibly().onExit().join();
            assertThat(mikan.run("ps", "--json").orThrow()).doesNotContain("alice", "carol");
        } finally {
            mikan.run("rm", "--all");
        }
    }
}
