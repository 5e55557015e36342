package dev.mikan.app.cli;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Sandboxes;
import dev.mikan.app.audit.AuditLog;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the options that every command takes have chosen.
 *
 * @param door the subcommand's name, or {@code console}
 */
record Selection(
        String door,
        @Nullable String mode,
        @Nullable Path stateDirectory,
        @Nullable String conversation) {
    /** Refuses a bad mode or id, and creates nothing. */
    Sandboxes.Builder builder(Consumer<Event> listener) {
        Sandboxes.Builder builder =
                Sandboxes.builder().environment(SandboxOptions.environment()).onEvent(listener);
        if (mode != null) {
            builder.mode(mode);
        }
        if (stateDirectory != null) {
            builder.stateDirectory(stateDirectory);
        }
        var unused = id();
        return builder.onEvent(audit(builder.stateDirectory()));
    }

    /** The audit log, with events marked as this door's. */
    Consumer<Event> audit(Path state) {
        return new AuditLog(state, door, Streams::show);
    }

    String id() {
        return new ConversationId(conversation == null ? "default" : conversation).value();
    }
}
