package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.MikanProcess;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PurgeTest {
    private final DockerRig engine = DockerRig.docker();
    private final String mode = "image:" + engine.busybox();
    private final String id = "purged" + Hex.random(4);

    @ParameterizedTest
    @ValueSource(strings = {"rm", "serve"})
    void eitherWayOfPurgingRevokesThatConversationsTokensAndNoOthers(String door, @TempDir Path directory) {
        MikanProcess mikan = MikanProcess.in(directory).env(engine.environment());
        try (var server =
                new TestServer(directory, builder -> builder.mode(mode).environment(engine.environment()))) {
            String purged = Api.conversation(id);
            String neighbour = Api.conversation(id + "-neighbour");
            Api purgedAgent = agent(server, purged);
            Api neighbouringAgent = agent(server, neighbour);

            if (door.equals("rm")) {
                mikan.run("rm", "--purge", "--sandbox=" + mode, "--conversation=" + id, "workspace")
                        .orThrow();
            } else {
                server.api.delete(purged + "?purge=true").is(204);
            }

            purgedAgent.get(purged).problem(401, "unauthorized");
            neighbouringAgent.get(neighbour).is(200);
            assertThat(server.state.resolve("audit/audit.jsonl"))
                    .content()
                    .contains("\"via\":\"%s\",\"event\":\"tokens\",\"conversation\":\"%s\",\"action\":\"revoke\""
                            .formatted(door, id));
        }
    }

    private static Api agent(TestServer server, String conversation) {
        return server.api.as(server.api.post(conversation + "/tokens", "").field("token"));
    }
}
