package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Snapshot;
import dev.mikan.Snapshots;
import dev.mikan.internal.lifecycle.ManagedLifecycle;
import dev.mikan.internal.lifecycle.SandboxLocks;
import dev.mikan.internal.lifecycle.snapshots.Forker;
import dev.mikan.internal.lifecycle.snapshots.Restorer;
import dev.mikan.internal.lifecycle.snapshots.SnapshotContext;
import dev.mikan.internal.lifecycle.snapshots.SnapshotKeeper;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.snapshot.SavedState;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** A conversation's {@link Snapshots}. It takes the locks and sends the events. */
record ConversationSnapshots(
        Services services, Sessions sessions, Operations operations, StopCoordinator stops, ConversationId id)
        implements Snapshots {
    /** Long enough for a sweep that is looking at the new conversation. */
    private static final Duration FORK_LOCK_TIMEOUT = Duration.ofSeconds(1);

    /** Long enough for a caller that took the lease lock only to see whether it can go ahead. */
    private static final Duration QUIET_TIMEOUT = Duration.ofMillis(50);

    @Override
    public Snapshot create() {
        return create(Optional.empty());
    }

    @Override
    public Snapshot create(String name) {
        SnapshotKeeper.checkName(name);
        return create(Optional.of(name));
    }

    private Snapshot create(Optional<String> name) {
        SnapshotContext context = context("A snapshot");
        Snapshot made = call(stop -> {
            Conversation conversation = sessions.claim(id);
            new DiskLimit(services).refuseIfOver(conversation, "take a snapshot");
            try (Held transition = locks().transition(conversation.key())) {
                conversation.checkExists();
                Snapshot snapshot = new SnapshotKeeper(context, conversation).create(name, quiet(conversation), stop);
                // It now has something that a listing must show, even if it was purged before.
                conversation.touch(services.clock().instant());
                return snapshot;
            }
        });
        sessions.recordUse();
        services.events().accept(new Event.SnapshotChanged(id, "create", made.name()));
        return made;
    }

    @Override
    public List<Snapshot> list() {
        SnapshotContext context = lifecycle("A snapshot").snapshots();
        return Detached.call(() -> find().stream()
                .flatMap(conversation -> new SnapshotKeeper(context, conversation).list().stream())
                .map(SavedState::snapshot)
                .toList());
    }

    @Override
    public List<String> restore(String name) {
        SnapshotContext context = context("A restore");
        List<String> notices = call(stop -> {
            Conversation conversation = owner(name);
            return stops.whileUnused(
                    conversation,
                    "restore",
                    endStreams -> Restorer.restore(
                            context,
                            conversation,
                            name,
                            () -> {
                                endStreams.run();
                                lifecycle("A restore").stop(conversation, "a snapshot is restored");
                            },
                            stop));
        });
        services.events().accept(new Event.SnapshotChanged(id, "restore", name));
        return List.copyOf(notices);
    }

    @Override
    public void delete(String name) {
        SnapshotContext context = context("A snapshot");
        var unused = call(stop -> {
            Conversation conversation = owner(name);
            try (Held transition = locks().transition(conversation.key())) {
                new SnapshotKeeper(context, conversation).delete(name);
                return true;
            }
        });
        services.events().accept(new Event.SnapshotChanged(id, "delete", name));
    }

    @Override
    public List<String> fork(String newId) {
        return fork(new ConversationId(newId), Optional.empty());
    }

    @Override
    public List<String> fork(String newId, String snapshot) {
        return fork(new ConversationId(newId), Optional.of(snapshot));
    }

    private List<String> fork(ConversationId newId, Optional<String> snapshot) {
        SnapshotContext context = context("A fork");
        if (newId.equals(id)) {
            throw new MikanException(
                    MikanException.Kind.CONFLICT,
                    "A fork needs an id of its own, and " + Text.quoted(id.value()) + " is the original's.");
        }
        List<String> notices = call(stop -> {
            Conversation original = snapshot.map(this::owner).orElseGet(() -> sessions.claim(id));
            // Looked for first, so that a mistyped name claims no key for the fork.
            snapshot.ifPresent(new SnapshotKeeper(context, original)::find);
            Conversation fork = sessions.claim(newId);
            // The fork's locks are only tried, so two forks into each other cannot wait for each other.
            try (Held transition = locks().transition(original.key());
                    Held both = locks().tryBoth(fork.key(), FORK_LOCK_TIMEOUT)
                            .orElseThrow(() -> Forker.inUse(fork, "is in use"))) {
                original.checkExists();
                fork.checkExists();
                sessions.evict(newId);
                return new Forker(context, original, fork, stop).run(snapshot, quiet(original));
            }
        });
        sessions.recordUse();
        services.events().accept(new Event.Forked(id, newId, snapshot.orElse("")));
        return List.copyOf(notices);
    }

    /** An open terminal is no reason not to pause. */
    private Supplier<Optional<Held>> quiet(Conversation conversation) {
        return () -> {
            Held suspended = stops.streams().suspendHold(id);
            Optional<Held> lease = locks().tryExclusiveLease(conversation.key(), QUIET_TIMEOUT);
            if (lease.isEmpty()) {
                suspended.close();
            }
            return lease.map(held -> () -> {
                try (suspended) {
                    held.close();
                }
            });
        };
    }

    private Conversation owner(String snapshot) {
        SnapshotKeeper.checkName(snapshot);
        return find().orElseThrow(() -> SnapshotKeeper.missing(snapshot, List.of()));
    }

    private Optional<Conversation> find() {
        return services.store().conversations().find(id);
    }

    private SandboxLocks locks() {
        return new SandboxLocks(services.store().locks());
    }

    private ManagedLifecycle lifecycle(String operation) {
        return services.managed(Capability.SNAPSHOTS, operation);
    }

    private SnapshotContext context(String operation) {
        SnapshotContext context = lifecycle(operation).snapshots();
        var unused = services.mountedWorkspace();
        return context;
    }

    /** On a platform thread, because hashing and writing for seconds on end would hold a virtual thread's carrier. */
    private <T> T call(Function<StopSignal, T> work) {
        return operations.call(stop -> Detached.join(
                CompletableFuture.supplyAsync(
                        () -> work.apply(stop),
                        task -> Thread.ofPlatform()
                                .daemon()
                                .name("mikan-snapshot")
                                .start(task)),
                () -> {}));
    }
}
