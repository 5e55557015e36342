package dev.mikan.internal.runtime;

import dev.mikan.DiskUse;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import java.time.Duration;
import java.util.Optional;

/**
 * The soft limit {@code sandbox.disk}. A conversation is within it until a measurement says otherwise. From then on each
 * refusal and notice measures again first, so that cleaning up helps at once. {@link DiskSweeper} stops the jobs.
 */
record DiskLimit(Services services) {
    /** How long a command's result waits for the new figure. */
    private static final Duration NOTICE_TIMEOUT = Duration.ofMillis(500);

    /**
     * Throws {@code TOO_LARGE} if the conversation is over its limit. It needs no lease, and may be called with any lock.
     *
     * @param action follows "Cannot", such as "take a snapshot"
     */
    void refuseIfOver(Conversation conversation, String action) {
        Settings settings = services.store().settingsForUpkeep(conversation);
        Optional<String> excess =
                wasOver(conversation, settings).flatMap(unused -> excess(measure(conversation), settings));
        if (excess.isPresent()) {
            throw new MikanException(
                    MikanException.Kind.TOO_LARGE,
                    "Cannot " + action + ", because " + excess.get() + ". Delete files or snapshots, and try again.");
        }
    }

    /** For the result of a command that has just ended. */
    Optional<String> notice(Conversation conversation, Settings settings) {
        try {
            return wasOver(conversation, settings)
                    .map(last -> Detached.join(
                                    Detached.start(() -> measure(conversation)), () -> {}, NOTICE_TIMEOUT.toNanos())
                            .orElse(last))
                    .flatMap(use -> excess(use, settings))
                    .map(excess -> "Jobs, uploads and snapshots are refused, because " + excess
                            + ". Delete files or snapshots.");
        } catch (MikanException e) {
            // The command has run, and its result must not be lost over this.
            services.events().warn(e);
            return Optional.empty();
        }
    }

    /** The last measurement, if it was over the limit. */
    static Optional<DiskUse> wasOver(Conversation conversation, Settings settings) {
        return settings.disk().isEmpty()
                ? Optional.empty()
                : conversation
                        .diskUse()
                        .read()
                        .filter(use -> excess(use, settings).isPresent());
    }

    /** Words that follow "because", if the use is over the limit. */
    static Optional<String> excess(DiskUse use, Settings settings) {
        return settings.disk()
                .filter(limit -> use.totalBytes() > limit)
                .map(limit -> "the conversation takes " + Limits.formatMemory(use.totalBytes())
                        + " of disk and sandbox.disk allows " + Limits.formatMemory(limit)
                        + " (directory " + Limits.formatMemory(use.directoryBytes())
                        + ", home " + Limits.formatMemory(use.homeBytes())
                        + ", snapshots " + Limits.formatMemory(use.snapshotBytes())
                        + ", system " + Limits.formatMemory(use.systemBytes()) + ")");
    }

    /** The sweeper reports what cannot be measured. */
    private DiskUse measure(Conversation conversation) {
        return DiskMeter.measure(services, conversation, fault -> {});
    }
}
