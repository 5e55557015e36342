package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A workspace and a state directory for each test. */
abstract class LocalFixture {
    @TempDir
    Path directory;

    Path workspace;
    Path state;
    final Map<String, String> environment = new HashMap<>(Map.of("PATH", "/usr/bin:/bin"));
    final AtomicReference<Duration> skew = new AtomicReference<>(Duration.ZERO);
    private final List<Sandboxes> opened = new ArrayList<>();

    @BeforeEach
    void choosePlaces() {
        LocalRig.requireBubblewrap();
        workspace = directory.resolve("workspace");
        state = directory.resolve("state");
    }

    @AfterEach
    void closeAll() {
        opened.forEach(Sandboxes::close);
    }

    Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .mode("local")
                .workspace(workspace)
                .stateDirectory(state)
                .environment(environment)
                .sweep(false)
                .clock(() -> Instant.now().plus(skew.get()));
    }

    Sandboxes open() {
        opened.add(builder().open());
        return opened.getLast();
    }

    void settings(String sandbox) {
        PrivateFiles.write(state.resolve("settings.json"), ("{\"sandbox\": {" + sandbox + "}}").getBytes(UTF_8));
    }

    void readOnlyPaths(Path... paths) {
        settings("\"local\": {\"readOnlyPaths\": ["
                + Stream.of(paths).map(path -> "\"" + path + "\"").collect(Collectors.joining(",")) + "]}");
    }

    static Path write(Path file, String text) throws IOException {
        Files.createDirectories(file.getParent());
        return Files.writeString(file, text);
    }

    static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        return result.stdout().strip();
    }

    static void eventually(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(condition);
    }
}
