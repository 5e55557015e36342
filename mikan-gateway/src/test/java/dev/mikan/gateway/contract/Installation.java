package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Path;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import tools.jackson.databind.node.ObjectNode;

/** A state directory, a workspace and the mikan that runs on them. Closing it purges every conversation. */
final class Installation implements AutoCloseable {
    final Path state;
    final Path workspace;
    final Queue<Event> events = new ConcurrentLinkedQueue<>();

    private final String mode;
    private final Map<String, String> environment;
    private final ObjectNode settings;
    private volatile Sandboxes sandboxes;

    /** {@code settings} is the section {@code sandbox}. */
    Installation(Path directory, String mode, Map<String, String> environment, ObjectNode settings) {
        this.state = PrivateFiles.createDirectories(directory.resolve("state"));
        this.workspace = directory.resolve("workspace");
        this.mode = mode;
        this.environment = environment;
        this.settings = settings;
        changeSettings(unchanged -> {});
    }

    /** The running mikan, which this starts if there is none. */
    synchronized Sandboxes sandboxes() {
        if (sandboxes == null) {
            sandboxes = Sandboxes.builder()
                    .mode(mode)
                    .environment(environment)
                    .workspace(workspace)
                    .stateDirectory(state)
                    .onEvent(events::add)
                    .open();
        }
        return sandboxes;
    }

    synchronized void endMikan() {
        if (sandboxes != null) {
            sandboxes.close();
            sandboxes = null;
        }
    }

    void changeSettings(Consumer<ObjectNode> change) {
        change.accept(settings);
        writeSettings("{\"sandbox\": " + settings + "}");
    }

    void writeSettings(String text) {
        PrivateFiles.write(state.resolve("settings.json"), text.getBytes(UTF_8));
    }

    @Override
    public void close() {
        changeSettings(unchanged -> {});
        try (Sandboxes open = sandboxes()) {
            if (open.capabilities().contains(Capability.LIFECYCLE)) {
                open.list().parallelStream()
                        .forEach(status -> purge(open, status.id().value()));
            }
        }
    }

    /** A purge is refused while a command runs, and the one behind a {@link GuestSocket} ends a moment after it. */
    private static void purge(Sandboxes open, String conversation) {
        NetworkFixture.patiently()
                .ignoreException(MikanException.class)
                .untilAsserted(open.conversation(conversation)::purge);
    }
}
