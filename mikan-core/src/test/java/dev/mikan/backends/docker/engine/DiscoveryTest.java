package dev.mikan.backends.docker.engine;

import static dev.mikan.backends.docker.engine.StandInEngine.reply;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DiscoveryTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @TempDir
    Path root;

    private final Map<String, String> environment = new HashMap<>();

    @BeforeEach
    void keepEveryPlaceInsideTheTest() {
        environment.put("HOME", root + "/h");
        environment.put("XDG_RUNTIME_DIR", root + "/r");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "var/run/docker.sock",
                "r/docker.sock",
                "r/podman/podman.sock",
                "run/podman/podman.sock",
                "h/.docker/run/docker.sock",
                "h/.colima/default/docker.sock"
            })
    void theUsualSocketsAreFound(String socket) throws IOException {
        try (var standIn = new StandInEngine(root.resolve(socket), call -> reply("1.41", "OK"));
                Engine engine = connect()) {
            assertThat(engine.endpoint()).isEqualTo(new Endpoint.Unix(root.resolve(socket)));
            assertThat(standIn.calls).containsExactly("GET /_ping");
        }
    }

    @Test
    void withNoEngineEveryPlaceIsNamedWithItsReason() throws IOException {
        new StandInEngine(root.resolve("r/docker.sock"), call -> "").close();
        try (var other = new StandInEngine(root.resolve("run/podman/podman.sock"), call -> "HTTP/1.1 200 OK\r\n\r\n")) {
            assertThatThrownBy(this::connect)
                    .isInstanceOf(MikanException.class)
                    .hasMessageContainingAll(
                            root + "/var/run/docker.sock (Docker): no such socket",
                            "(rootless Docker): Connection refused",
                            "(Podman): what answers there is no container engine",
                            "Colima",
                            "Docker Desktop",
                            "set DOCKER_HOST")
                    .hasMessageNotContaining("\n");
        }
    }

    @Test
    void anEngineThatTheUserChoseIsTheOnlyOneTried() {
        context("work", "unix://" + root + "/work.sock");
        context("other", "tcp://127.0.0.1:9");
        write("h/.docker/config.json", "{\"currentContext\": \"work\"}");
        assertThat(endpoints()).containsExactly(new Endpoint.Unix(root.resolve("work.sock")));

        environment.put("DOCKER_CONTEXT", "other");
        String tls = "h/.docker/contexts/tls/" + Hex.sha256("other") + "/docker";
        write(tls + "/ca.pem", "");
        assertThat(endpoints()).containsExactly(new Endpoint.Tcp("127.0.0.1", 9, Optional.of(root.resolve(tls))));

        environment.putAll(Map.of("DOCKER_HOST", "tcp://[::1]", "DOCKER_TLS_VERIFY", "1"));
        assertThat(endpoints())
                .containsExactly(new Endpoint.Tcp("[::1]", 2376, Optional.of(root.resolve("h/.docker"))));
    }

    @Test
    void aBadSetUpIsNamedWithItsFixAndWithoutItsSecrets() {
        environment.put("DOCKER_CONTEXT", "gone");
        assertThatThrownBy(this::endpoints).hasMessageContainingAll("'gone' does not exist", "docker context ls");
        environment.remove("DOCKER_CONTEXT");
        write("h/.docker/config.json", "{\"auths\": hunter2}");
        assertThatThrownBy(this::endpoints).hasMessageContaining("config.json").hasMessageNotContaining("hunter2");
        environment.put("DOCKER_HOST", "ssh://me:hunter2@host.invalid");
        assertThatThrownBy(this::endpoints).hasMessageContaining("ssh -L").hasMessageNotContaining("hunter2");
        for (String address :
                List.of("unix://", "npipe:////./pipe/x", "tcp://:1", "tcp://a b", "tcp://host.invalid:99999")) {
            environment.put("DOCKER_HOST", address);
            assertThatThrownBy(this::endpoints)
                    .isInstanceOf(MikanException.class)
                    .hasMessageContaining("unix:///PATH");
        }
    }

    @ParameterizedTest
    @CsvSource({"1.41,1.12,1.41", "1.52,1.44,1.52", "1.60,1.44,1.52", "1.70,1.58,1.58"})
    void theVersionIsOneThatTheEngineTakes(String newest, String oldest, String agreed) throws IOException {
        try (var standIn = new StandInEngine(
                        root.resolve("r/docker.sock"),
                        call -> reply(newest, "{\"MinAPIVersion\": \"" + oldest + "\"}"));
                Engine engine = connect()) {
            engine.get("/info");
            assertThat(standIn.calls).endsWith("GET /v" + agreed + "/info");
        }
    }

    @Test
    void anEngineThatIsTooOldIsRefused() throws IOException {
        try (var standIn = new StandInEngine(root.resolve("r/docker.sock"), call -> reply("1.39", "OK"))) {
            assertThatThrownBy(this::connect).hasMessageContaining("it speaks API 1.39, and mikan needs 1.40");
        }
    }

    @Test
    void anEngineThatNeverAnswersIsGivenUp() throws IOException {
        var never = new CompletableFuture<String>();
        try (var standIn = new StandInEngine(root.resolve("r/docker.sock"), call -> never.join())) {
            assertThatThrownBy(() -> Discovery.connect(Discovery.candidates(environment, root), Duration.ofMillis(100)))
                    .hasMessageContaining("no reply within");
        } finally {
            never.complete("");
        }
    }

    @Test
    void anInterruptDuringACallIsKeptAndTheCallFinishes() throws IOException {
        Thread caller = Thread.currentThread();
        try (var standIn = new StandInEngine(root.resolve("r/docker.sock"), call -> {
                    caller.interrupt();
                    return reply("1.41", "{\"NCPU\": 3}");
                });
                Engine engine = connect()) {
            assertThat(engine.info().cpus()).isEqualTo(3);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void aPullThatFailsAfterItBeganIsAnError() throws IOException {
        String messages =
                "{\"status\": \"Pulling fs layer\", \"id\": \"a\"}\r\n{\"errorDetail\": {\"message\": \"no space left\"}}";
        try (var standIn = new StandInEngine(root.resolve("r/docker.sock"), call -> reply("1.41", messages));
                Engine engine = connect()) {
            assertThatThrownBy(() -> ImagePull.run(engine, "alpine", environment, event -> {}))
                    .hasMessageContaining("Could not pull the image alpine: no space left.");
            assertThat(standIn.calls).endsWith("POST /v1.41/images/create?fromImage=alpine&tag=latest");
        }
    }

    private Engine connect() {
        return Discovery.connect(Discovery.candidates(environment, root), PATIENCE);
    }

    private List<Endpoint> endpoints() {
        return Discovery.candidates(environment, root).stream()
                .map(Discovery.Candidate::endpoint)
                .toList();
    }

    private void context(String name, String host) {
        write(
                "h/.docker/contexts/meta/" + Hex.sha256(name) + "/meta.json",
                "{\"Endpoints\": {\"docker\": {\"Host\": \"" + host + "\"}}}");
    }

    private void write(String file, String content) {
        PrivateFiles.write(root.resolve(file), content.getBytes(UTF_8));
    }
}
