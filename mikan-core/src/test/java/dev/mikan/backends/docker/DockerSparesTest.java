package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Event;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.DockerRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class DockerSparesTest extends ImageSpareCases {
    @Override
    DockerRig rig() {
        return DockerRig.docker();
    }

    @Test
    void aSpareOfAnImageThatHasMovedIsGivenToNobody() {
        here.useImage("echo old > /version");
        Sandboxes server = serveWithSpare(", 'network': 'none'");
        here.useImage("echo new > /version");
        assertThat(output(server.conversation(id), "cat /version")).isEqualTo("new");
    }

    @Test
    void aSpareGivesUpTheLastAddressesAlsoToAnotherMikan() throws IOException {
        serveWithSpare(", 'subnetPool': '10.219.7.0/29'");
        Files.createDirectory(workspace().resolve(id));
        assertThat(output(open(false).conversation(id), "echo started")).isEqualTo("started");
    }

    @Test
    void aMikanThatIsKilledInAClaimLeavesNothingThatTheNextDoesNotClear() throws Exception {
        settings("'spares': 1");
        try (var relay = new EngineRelay(here)) {
            var builder = new ProcessBuilder(OtherMikan.command(Server.class, here, "true"));
            builder.environment().putAll(here.environment);
            var mikan = new CompletableFuture<Process>();
            relay.before = call -> {
                if (call.contains("/rename")) {
                    mikan.join().destroyForcibly().onExit().join();
                }
            };
            relay.rewrite = request -> request.replace("/rename", "/nonsuc");
            mikan.complete(builder.start());
            assertThat(mikan.join().waitFor()).isEqualTo(137);
        }
        here.environment.put("DOCKER_HOST", here.rig.host());
        assertThat(here.containers()).singleElement().asString().startsWith("mikan-sandbox-spare--");

        Sandboxes next = open(false);
        Sandbox sandbox = next.conversation(here.id);
        output(sandbox, "echo kept > file");
        next.prune();
        assertThat(here.containers()).containsExactly(here.name());
        assertThat(output(sandbox, "cat file")).isEqualTo("kept");
        sandbox.remove();
        assertNothingIsLeft();
    }

    @Test
    void anOrdinaryUserHasSparesOrIsToldOnceWhyNot() throws IOException {
        assumeTrue(StateDirectory.userId() == 0, "only root can act as other users");
        settings("'spares': 1, 'network': 'none'");
        OtherMikan.giveToOrdinaryUser(here);
        String look = "echo one > file; ls -A .. | wc -l; touch ../file 2>/dev/null || echo closed";
        assertThat(OtherMikan.runAsOrdinaryUser(here, Server.class, look).lines())
                .containsExactly("it was needed, and a spare was ready", "4", "closed");
        here.rig.cli("restart", "-t", "0", here.name());
        assertThat(here.rig.cli("exec", here.name(), "cat", "/workspace/" + here.id + "/file"))
                .isEqualTo("one");

        // Root in the container can write its /workspace, so nothing can stand in for that.
        Files.writeString(
                state().resolve("settings.json"),
                "{\"sandbox\": {\"spares\": 1, \"network\": \"none\", \"image\": {\"user\": \"0\"}}}");
        List<String> said = OtherMikan.runAsOrdinaryUser(here, Server.class, "echo cold")
                .lines()
                .toList();
        assertThat(said).hasSize(3).endsWith("cold");
        assertThat(said.getFirst()).contains("start cold", "cannot be renamed");
        assertThat(here.containers()).containsExactly(here.name());
    }

    /** Takes {@link OtherMikan}'s arguments. It waits for a spare or a warning, runs the script, and prints all that it heard. */
    static final class Server {
        private Server() {}

        public static void main(String[] arguments) throws InterruptedException {
            var heard = new CopyOnWriteArrayList<String>();
            try (Sandboxes server = Sandboxes.builder()
                    .stateDirectory(Path.of(arguments[0]))
                    .workspace(Path.of(arguments[1]))
                    .mode(arguments[2])
                    .onEvent(event -> {
                        if (event instanceof Event.Warning || event instanceof Event.Lifecycle) {
                            heard.add(event instanceof Event.Lifecycle change ? change.reason() : event.toString());
                        }
                    })
                    .open()) {
                while (server.spares() == 0 && heard.isEmpty()) {
                    Thread.sleep(20);
                }
                heard.add(server.conversation(arguments[3]).run(arguments[5]).stdout());
            }
            heard.forEach(System.out::println);
        }
    }
}
