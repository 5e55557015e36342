package dev.mikan.internal.lifecycle;

import dev.mikan.SandboxStatus;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks.Held;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What the runtime needs of a sandbox's life, whether or not mikan manages it. Callers must not be interrupted. */
public sealed interface Lifecycle permits ManagedLifecycle, UnmanagedLifecycle {
    /**
     * The fast path, for a caller whose shell has stayed open since {@link #provision}. Takes the lease lock if nothing
     * has changed since then. It asks no engine and writes nothing to disk.
     */
    Optional<Held> tryLease(Conversation conversation, Settings settings);

    /** The slow path. Makes the sandbox run as the settings say and takes the lease lock, or says what is in the way. */
    Provision provision(Conversation conversation, Settings settings);

    /** Why commands would be refused until the running sandbox is replaced, if they would. It changes nothing. */
    Optional<Drift> urgentDrift(Conversation conversation, Settings settings);

    /** Whether this process can reach a running sandbox. It asks the engine. */
    boolean isRunning(Conversation conversation);

    SandboxStatus status(Conversation conversation, Settings settings);

    /** Like {@link #status}, with one question to the engine for all of them. */
    List<SandboxStatus> statuses(List<Conversation> conversations, Function<Conversation, Settings> settings);
}
