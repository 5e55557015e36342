package dev.mikan.internal.lifecycle;

import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Facts;
import dev.mikan.spi.Machines;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps the record of each machine's run. A conversation stores one such record. Where each mikan process has a machine of
 * its own, they would overwrite each other's, so each goes by the one in its memory, and the stored one is for listings.
 */
final class RunRecords {
    private final Machines machines;
    private final Map<String, Facts.Run> own = new ConcurrentHashMap<>();

    RunRecords(Machines machines) {
        this.machines = machines;
    }

    /** @param facts the conversation's, as just read */
    Facts.Run read(String key, Facts facts) {
        return machines.arePerProcess() ? own.getOrDefault(key, Facts.Run.NONE) : facts.run();
    }

    void write(Conversation conversation, Facts.Run run) {
        conversation.update(facts -> facts.withRun(run));
        if (machines.arePerProcess()) {
            own.put(conversation.key(), run);
        }
    }

    /** Drops from memory the records of the machines that no longer run. */
    void forgetStopped() {
        if (!own.isEmpty()) {
            Map<String, Facts.Run> before = Map.copyOf(own);
            Set<String> running = machines.runningKeys();
            before.forEach((key, run) -> {
                if (!running.contains(key)) {
                    own.remove(key, run);
                }
            });
        }
    }
}
