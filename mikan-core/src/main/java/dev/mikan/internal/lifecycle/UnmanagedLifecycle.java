package dev.mikan.internal.lifecycle;

import dev.mikan.Limits;
import dev.mikan.SandboxStatus;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.spi.Drift;
import dev.mikan.spi.Locks.Held;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** For a sandbox that mikan neither starts nor stops, such as the host or a user's VM. It always counts as running. */
public final class UnmanagedLifecycle implements Lifecycle {
    private final SandboxLocks locks;

    /** The lease lock is taken here too, so that a purge does not run beside a command. */
    public UnmanagedLifecycle(SandboxLocks locks) {
        this.locks = locks;
    }

    @Override
    public Optional<Held> tryLease(Conversation conversation, Settings settings) {
        return Optional.of(locks.lease(conversation.key()));
    }

    @Override
    public Provision provision(Conversation conversation, Settings settings) {
        return new Provision.Running(locks.lease(conversation.key()));
    }

    @Override
    public Optional<Drift> urgentDrift(Conversation conversation, Settings settings) {
        return Optional.empty();
    }

    @Override
    public boolean isRunning(Conversation conversation) {
        return true;
    }

    @Override
    public SandboxStatus status(Conversation conversation, Settings settings) {
        return new SandboxStatus(
                conversation.id(),
                conversation.key(),
                SandboxStatus.State.RUNNING,
                Limits.NONE,
                false,
                WorkspaceMount.FULL,
                conversation.lastUse());
    }

    @Override
    public List<SandboxStatus> statuses(List<Conversation> conversations, Function<Conversation, Settings> settings) {
        return conversations.stream()
                .map(one -> status(one, settings.apply(one)))
                .toList();
    }
}
