package dev.mikan.internal.lifecycle;

import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.Runner;

/** A conversation, as the lifecycle needs it. */
public interface Tenant {
    Conversation conversation();

    Runner runner();

    /** Asks the guest whether a job runs. The machine is running, and the caller keeps it so. */
    boolean runsJobs();

    /** Queues a notice for the next result. */
    void notice(String text);

    /** The machine may have been restarted or replaced: forget all that was known about its inside. */
    void disconnect();
}
