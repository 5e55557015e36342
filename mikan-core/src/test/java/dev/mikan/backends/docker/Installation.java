package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.backends.docker.engine.Discovery;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;

/** A state directory and a workspace on a real engine. Closing it removes all that was made there for it. */
final class Installation implements AutoCloseable {
    final DockerRig rig;
    final Path root;
    final Path state;
    final Path workspace;
    final Engine engine;
    final Map<String, String> environment;
    final List<Event> events = new CopyOnWriteArrayList<>();

    /** A start for ids and names that no other test on this engine has. */
    final String id = "t" + Hex.random(4);

    String image;

    /** What {@link #makeImage} starts from. */
    String base;

    private final AtomicReference<Duration> skew = new AtomicReference<>(Duration.ZERO);
    private final List<Sandboxes> opened = new CopyOnWriteArrayList<>();
    private final List<String[]> cleaning = new CopyOnWriteArrayList<>();

    Installation(DockerRig rig, Path directory) {
        this.rig = rig;
        this.root = StateDirectory.realPath(directory);
        this.state = PrivateFiles.createDirectories(root.resolve("state"));
        this.workspace = root.resolve("workspace");
        this.environment = new HashMap<>(rig.environment());
        this.engine = Discovery.connect(environment);
        this.image = rig.busybox();
        this.base = rig.busybox();
    }

    /** Writes what goes under {@code sandbox}, with single quotes for double. */
    void settings(String sandbox) {
        PrivateFiles.write(
                state.resolve("settings.json"),
                ("{'sandbox': {" + sandbox + "}}").replace('\'', '"').getBytes(UTF_8));
    }

    Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .mode("image:" + image)
                .stateDirectory(state)
                .workspace(workspace)
                .environment(Map.copyOf(environment))
                .clock(() -> Instant.now().plus(skew.get()))
                .sweep(false)
                .onEvent(events::add);
    }

    Sandboxes open(Sandboxes.Builder builder) {
        Sandboxes sandboxes = builder.open();
        opened.add(sandboxes);
        return sandboxes;
    }

    Sandboxes open() {
        return open(builder());
    }

    /** The conversation {@link #id}, in a newly opened mikan. */
    Sandbox sandbox() {
        return open().conversation(id);
    }

    /** Moves mikan's clock past the idle timeout. */
    void idle() {
        skew.updateAndGet(before -> before.plusHours(1));
    }

    /** Commits the base image under a name after a script has run in it, with Dockerfile instructions applied. */
    String makeImage(String name, String script, String... instructions) {
        String builder = "builder-" + Hex.random(4);
        rig.cli(script.isEmpty() ? "create" : "run", "--network=none", "--name", builder, base, "sh", "-ec", script);
        String changes = "LABEL made=" + builder + "\n" + String.join("\n", instructions);
        int tag = name.lastIndexOf(':');
        afterwards(
                "rmi",
                "-f",
                engine.create(
                        "/commit?container=" + builder + "&repo=" + name.substring(0, tag) + "&tag="
                                + name.substring(tag + 1) + "&changes=" + Engine.escape(changes.strip()),
                        Map.of()));
        ManagedContainers.remove(engine, builder);
        return name;
    }

    /** Makes a new image the mode's. A second call moves the tag. */
    void useImage(String script, String... instructions) {
        image = makeImage("localhost/" + id + ":1", script, instructions);
    }

    /** Has the engine's command line run at the end. */
    void afterwards(String... arguments) {
        cleaning.addFirst(arguments);
    }

    String instance() {
        return PrivateFiles.read(state.resolve("instance"))
                .map(bytes -> new String(bytes, UTF_8).strip())
                .orElse("none");
    }

    /** The names of all containers with this state directory's label. */
    List<String> containers() {
        return engine.get("/containers/json?all=true&" + Labels.filter(instance())).items().stream()
                .map(container ->
                        Container.bareName(container.items("Names").getFirst().text()))
                .toList();
    }

    List<BridgeNetworks.NetworkInfo> networks() {
        return new BridgeNetworks(engine, this::instance).own();
    }

    /** The name that the conversation {@link #id} has on the engine. */
    String name() {
        return "mikan-sandbox-" + id;
    }

    Container container() {
        return Container.inspect(engine, name()).orElseThrow();
    }

    List<Event.Transition> transitions() {
        return events.stream()
                .flatMap(event ->
                        event instanceof Event.Lifecycle change ? Stream.of(change.transition()) : Stream.empty())
                .toList();
    }

    @Override
    public void close() {
        opened.forEach(Sandboxes::close);
        Checks.inParallel(containers(), name -> ManagedContainers.remove(engine, name));
        var networks = new BridgeNetworks(engine, this::instance);
        networks.keysWithNetworks().forEach(key -> networks.release(key, Optional.empty()));
        if (Files.exists(state.resolve("snapshots"))) {
            rig.cli("images", "--format", "{{.Repository}}:{{.Tag}}", "localhost/mikan-snapshot-" + instance() + "-*")
                    .lines()
                    .forEach(name -> rig.tryCli("rmi", name));
        }
        cleaning.forEach(rig::tryCli);
        engine.close();
    }
}
