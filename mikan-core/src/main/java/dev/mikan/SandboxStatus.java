package dev.mikan;

import java.time.Instant;
import java.util.Locale;
import java.util.Optional;

/**
 * A sandbox as it is now.
 *
 * @param limits what is in force while it runs; otherwise what its next start will get
 * @param mount {@link WorkspaceMount#FULL} in a mode without {@link Capability#LIFECYCLE}
 * @param lastUse when a command or a file operation last ended
 */
public record SandboxStatus(
        ConversationId id,
        String key,
        State state,
        Limits limits,
        boolean boosted,
        WorkspaceMount mount,
        Optional<Instant> lastUse) {
    /** In a mode without {@link Capability#LIFECYCLE}, a sandbox always counts as running. */
    public enum State {
        RUNNING,
        STOPPED,
        ABSENT;

        /** The name used in JSON and listings. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
