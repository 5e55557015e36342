package dev.mikan.internal.lifecycle;

import dev.mikan.internal.store.conversation.Conversation;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which sandboxes may have a job running. The flag is raised before a job starts, and lowered once the guest has said
 * that none runs. The lifecycle goes by the flag alone, so it never waits for a guest.
 */
public final class JobFlags {
    private final boolean jobsOutliveMikan;

    /** Where jobs end with mikan, each process has machines of its own, and so flags of its own. */
    private final Set<String> inThisProcess = ConcurrentHashMap.newKeySet();

    public JobFlags(boolean jobsOutliveMikan) {
        this.jobsOutliveMikan = jobsOutliveMikan;
    }

    public boolean isRaised(Conversation conversation) {
        return jobsOutliveMikan ? conversation.facts().jobs() : inThisProcess.contains(conversation.key());
    }

    public void set(Conversation conversation, boolean raised) {
        if (jobsOutliveMikan) {
            conversation.update(facts -> facts.withJobs(raised));
        } else if (raised) {
            inThisProcess.add(conversation.key());
        } else {
            inThisProcess.remove(conversation.key());
        }
    }
}
