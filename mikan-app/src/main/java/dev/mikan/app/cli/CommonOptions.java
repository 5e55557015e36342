package dev.mikan.app.cli;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Sandboxes;
import dev.mikan.app.audit.AuditLog;
import dev.mikan.app.login.OAuthRefresher;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The values of the options that every subcommand takes.
 *
 * @param subcommand its name, or {@code console}
 */
record CommonOptions(
        String subcommand,
        @Nullable String mode,
        @Nullable Path stateDirectory,
        @Nullable String conversation) {
    /** Refuses a bad mode or id, and creates nothing. */
    Sandboxes.Builder builder() {
        Sandboxes.Builder builder = Sandboxes.builder()
                .environment(SandboxOptions.environment())
                .tokenRefresher(new OAuthRefresher(SandboxOptions.environment()))
                .onEvent(Streams::show);
        if (mode != null) {
            builder.mode(mode);
        }
        if (stateDirectory != null) {
            builder.stateDirectory(stateDirectory);
        }
        var unused = id();
        return builder.onEvent(audit(builder.stateDirectory()));
    }

    /** The audit log, which marks each event with this subcommand. */
    Consumer<Event> audit(Path state) {
        return new AuditLog(state, subcommand, Streams::show);
    }

    String id() {
        return new ConversationId(conversation == null ? "default" : conversation).value();
    }
}
