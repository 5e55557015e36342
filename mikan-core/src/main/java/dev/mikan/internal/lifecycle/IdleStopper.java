package dev.mikan.internal.lifecycle;

import dev.mikan.Event;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Machine;
import dev.mikan.spi.Machines;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.function.Consumer;

/** Stops and removes machines that nobody is using. */
final class IdleStopper {
    private final Machines machines;
    private final SandboxLocks locks;
    private final InstantSource clock;
    private final Consumer<Event> events;
    private final Map<String, DesiredState> verified;

    /** @param verified see {@link ManagedLifecycle}; a stop removes the machine's entry */
    IdleStopper(
            Machines machines,
            SandboxLocks locks,
            Map<String, DesiredState> verified,
            InstantSource clock,
            Consumer<Event> events) {
        this.machines = machines;
        this.locks = locks;
        this.verified = verified;
        this.clock = clock;
        this.events = events;
    }

    /** Stops a machine that has not been used for {@code idleTimeout}, unless it is in use. Returns whether it did. */
    boolean stopIfIdle(Conversation conversation, Duration idleTimeout) {
        if (!hasIdled(conversation, idleTimeout)) {
            return false;
        }
        try (Held both = locks.tryBoth(conversation.key()).orElse(null)) {
            // A command or the start of a job may have ended between the first look and the locks.
            return both != null && hasIdled(conversation, idleTimeout) && stop(conversation, "it was idle");
        }
    }

    /** Removes a stopped machine that has not been used for this long. The conversation's files stay. */
    void removeIfUnused(Conversation conversation, Duration time) {
        if (!hasIdled(conversation, time)) {
            return;
        }
        try (Held both = locks.tryBoth(conversation.key()).orElse(null)) {
            if (both != null
                    && hasIdled(conversation, time)
                    && machines.find(conversation.key())
                            .filter(machine -> !machine.running())
                            .isPresent()) {
                machines.remove(conversation.key(), false);
                conversation.diskUse().markChanged();
                events.accept(new Event.Lifecycle(
                        conversation.id(), Event.Transition.REMOVED, "it was unused for sandbox.removeAfter"));
            }
        }
    }

    /** Stops the machine if it runs, and returns whether it did. The caller holds both locks. */
    boolean stop(Conversation conversation, String reason) {
        verified.remove(conversation.key());
        if (machines.find(conversation.key()).filter(Machine::running).isEmpty()) {
            return false;
        }
        machines.stop(conversation.key());
        events.accept(new Event.Lifecycle(conversation.id(), Event.Transition.STOPPED, reason));
        return true;
    }

    private boolean hasIdled(Conversation conversation, Duration idleTimeout) {
        return !conversation.lastUse().orElse(Instant.EPOCH).plus(idleTimeout).isAfter(clock.instant());
    }
}
