package dev.mikan.internal.lifecycle;

import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Optional;

/** The result of {@link Lifecycle#provision}. */
public sealed interface Provision {
    /**
     * The sandbox runs, and is not stopped or replaced until {@code lease} is closed.
     *
     * @param restarted whether it was just started or replaced, so that old shells are of no use
     * @param notices what the user should be told with the next result
     * @param postponed a replacement that has to wait
     * @param shells those that were open in it, if it was a spare until now. The caller takes them over.
     */
    record Running(
            Held lease, boolean restarted, List<String> notices, Optional<Postponed> postponed, Optional<Runner> shells)
            implements Provision {
        /** It ran already, and is as it should be. */
        public Running(Held lease) {
            this(lease, false, List.of(), Optional.empty(), Optional.empty());
        }
    }

    /**
     * All of the {@code maxRunning} places are taken.
     *
     * @param flagged the conversations that keep theirs because of a {@link JobFlags job flag}
     */
    record NoRoom(int maxRunning, List<Conversation> flagged) implements Provision {}

    /** A replacement that waits: with {@code byJobs} for a {@link JobFlags job flag}, and otherwise for a command. */
    record Postponed(Drift drift, boolean byJobs) {}
}
