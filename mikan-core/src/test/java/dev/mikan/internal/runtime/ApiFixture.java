package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A state directory and a workspace for each test, used through the public API alone. */
abstract class ApiFixture {
    static final String HOST = "host";
    static final String LOCAL = "local";
    static final String IMAGE = "image:localhost/busybox:1";

    Path top;
    Path state;
    Path workspace;
    final List<Event> events = new CopyOnWriteArrayList<>();

    /** Starts the ids of this test, so that their containers' names are its own. */
    final String id = "t" + UUID.randomUUID().toString().substring(0, 8);

    private final AtomicReference<Duration> skew = new AtomicReference<>(Duration.ZERO);
    private final List<Sandboxes> opened = new CopyOnWriteArrayList<>();
    private volatile DockerRig docker;

    @BeforeEach
    void choosePlaces(@TempDir Path directory) throws IOException {
        top = directory.toRealPath();
        state = Files.createDirectory(top.resolve("state"));
        workspace = top.resolve("workspace");
    }

    @AfterEach
    void closeAll() {
        opened.forEach(Sandboxes::close);
        if (docker != null) {
            docker.cli("ps", "-aq", "--filter", "name=" + id).lines().forEach(one -> docker.cli("rm", "-f", one));
            docker.cli("network", "ls", "-q", "--filter", "name=" + id)
                    .lines()
                    .forEach(one -> docker.tryCli("network", "rm", one));
        }
    }

    DockerRig docker() {
        docker = DockerRig.docker();
        return docker;
    }

    /** Starts a container as a user would, and returns its mode string. */
    String startContainer() {
        docker().cli(
                        "run",
                        "-d",
                        "--init",
                        "--network=none",
                        "--name",
                        id,
                        "-w",
                        "/workspace",
                        docker().busybox(),
                        "sleep",
                        "600");
        return "container:" + id;
    }

    /** With no mode and no workspace, and no sweeper. */
    Sandboxes.Builder bare() {
        return Sandboxes.builder()
                .stateDirectory(state)
                .environment(docker == null ? Map.of("PATH", "/usr/bin:/bin") : docker.environment())
                .clock(() -> Instant.now().plus(skew.get()))
                .sweep(false)
                .onEvent(events::add);
    }

    Sandboxes.Builder builder(String mode) {
        if (mode.equals(LOCAL)) {
            assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
        } else if (!mode.equals(HOST)) {
            docker();
        }
        return bare().mode(mode).workspace(workspace);
    }

    Sandboxes open(Sandboxes.Builder builder) {
        opened.add(builder.open());
        return opened.getLast();
    }

    Sandboxes open(String mode) {
        return open(builder(mode));
    }

    /** Writes what goes under {@code sandbox}, with single quotes for double. */
    void settings(String sandbox) throws IOException {
        Path next = Files.writeString(top.resolve("next"), ("{'sandbox': {" + sandbox + "}}").replace('\'', '"'));
        Files.move(next, state.resolve("settings.json"), StandardCopyOption.ATOMIC_MOVE);
    }

    /** Moves mikan's clock past the idle timeout. */
    void idle() {
        skew.updateAndGet(before -> before.plusHours(1));
    }

    List<String> warnings() {
        return events.stream()
                .flatMap(
                        event -> event instanceof Event.Warning warning ? Stream.of(warning.message()) : Stream.empty())
                .toList();
    }

    static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        return result.stdout().strip();
    }

    static void shell(String script) {
        Program.run(List.of("sh", "-ec", script), Map.of()).orThrow();
    }

    static void eventually(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(condition);
    }

    static void assertRefused(Kind kind, Runnable action, String... words) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContainingAll(words);
    }

    /** The processes of this machine with this word among their arguments. */
    static List<ProcessHandle> processesWith(String word) {
        return ProcessHandle.allProcesses()
                .filter(process -> List.of(process.info().arguments().orElse(new String[0]))
                        .contains(word))
                .toList();
    }

    /** An argument for {@code sleep} that no other process has. */
    static String uniqueSeconds() {
        return "300." + (1_000_000 + new Random().nextInt(1_000_000));
    }
}
