package dev.mikan.internal.runtime;

import dev.mikan.internal.lifecycle.SandboxLocks;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.Locks.Held;
import java.util.function.Function;

/** Makes way for work that ends a sandbox's processes: a stop, a removal, a purge or a restore. */
record StopCoordinator(Services services, Sessions sessions, OpenStreams streams, JobPoller jobPoller) {
    /**
     * Does the work with both of the conversation's locks, and refuses to {@code verb} the sandbox while a command runs.
     *
     * @param work must run what it is given before it stops the sandbox. That ends this process's terminals and shells.
     */
    <T> T whileUnused(Conversation conversation, String verb, Function<Runnable, T> work) {
        // First for the exit codes that a stop would put out of reach, and then for the jobs that it ended.
        jobPoller.pollBriefly(conversation);
        T result;
        try (Held suspended = streams.suspendHold(conversation.id());
                Held both = new SandboxLocks(services.store().locks()).both(conversation.key(), verb)) {
            result = work.apply(() -> {
                streams.end(conversation.id(), "the sandbox was stopped");
                sessions.evict(conversation.id());
            });
        }
        jobPoller.pollBriefly(conversation);
        return result;
    }
}
