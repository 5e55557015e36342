package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.AllSettings;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.LastUse;
import dev.mikan.internal.store.workspace.Workspace;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * The sessions of the conversations that this process has used lately. A session holds shells and a parsed vault, so it
 * is evicted when its sandbox is stopped or removed from here, and after {@code sandbox.idleTimeout} without use. The
 * next use makes a new one. A session with a lease is never evicted, and nor is one that gives a terminal its network.
 */
final class Sessions {
    private final Services services;
    private final Notices notices = new Notices();
    private final JobWatcher jobWatcher;
    private final TerminalGroups terminals;
    private final Map<ConversationId, Session> open = new ConcurrentHashMap<>();
    private final Set<CompletableFuture<Boolean>> leaving = ConcurrentHashMap.newKeySet();
    private volatile boolean workspaceCreated;
    private volatile boolean useRecorded;

    Sessions(Services services, JobWatcher jobWatcher, TerminalGroups terminals) {
        this.services = services;
        this.jobWatcher = jobWatcher;
        this.terminals = terminals;
    }

    Optional<String> advice(String output, Settings settings) {
        return services.backend().advice(output, settings.forBackend());
    }

    Notices notices() {
        return notices;
    }

    /** Waits for a turn in the conversation's running sandbox. Raising {@code stop} ends what the lease runs. */
    Lease acquire(ConversationId id, Purpose purpose, StopSignal stop) {
        if (!workspaceCreated) {
            Workspace workspace = services.requireWorkspace();
            var unused = claim(id);
            workspace.create();
            workspaceCreated = true;
        }
        Lease lease = Lease.open(retain(id), purpose, stop);
        // Only now, so that a mode which never worked is not the one that is recalled.
        recordUse();
        return lease;
    }

    /** The session, if there is one. It may be evicted at any time, and so is only for a look at what it has cached. */
    Optional<Session> peek(ConversationId id) {
        return Optional.ofNullable(open.get(id));
    }

    /** Whether {@link #withoutLease} can reach a sandbox without starting one. It asks the engine. */
    boolean isRunning(Conversation conversation) {
        try {
            return services.lifecycle().isRunning(conversation)
                    && !services.backend().isStopped(conversation.placement());
        } catch (MikanException e) {
            if (e.kind() == MikanException.Kind.NOT_FOUND) {
                return false;
            }
            throw e;
        }
    }

    /** Runs mikan's own scripts in a running sandbox, on the session's shells if they are open. It does not count as use. */
    <T> T withoutLease(Conversation conversation, Function<GuestCommands, T> work) {
        Optional<Runner> open = peek(conversation.id()).map(Session::runner).filter(Runner::connected);
        if (open.isPresent()) {
            return work.apply(Guest.scriptsAtRoot(open.get()));
        }
        try (Runner runner = services.backend().runner(conversation.placement())) {
            return work.apply(Guest.scriptsAtRoot(runner));
        }
    }

    /** Closes the session of a sandbox that has stopped or is about to, unless it is in use. */
    void evict(ConversationId id) {
        peek(id).filter(this::retire).ifPresent(session -> session.network().close());
    }

    void evictIdle() {
        Instant now = services.clock().instant();
        AllSettings all = services.store().allSettings();
        for (Session session : open.values()) {
            Duration idleTimeout =
                    all.find(session.lastTemplate()).orElse(all.plain()).idleTimeout();
            if (!session.wasUsedAfter(now.minus(idleTimeout)) && retire(session)) {
                leaveNetwork(session);
            }
        }
    }

    void renewTokens() {
        open.values().forEach(Session::renewTokensInBackground);
    }

    void close() {
        open.values().forEach(Session::close);
        open.values().forEach(this::leaveNetwork);
        open.clear();
        CompletableFuture.allOf(leaving.toArray(CompletableFuture<?>[]::new))
                .exceptionally(failure -> null)
                .join();
    }

    private boolean retire(Session session) {
        // What is typed into a terminal takes no lease, so nothing would bring its network back.
        boolean needed = session.network().isConnected()
                && terminals
                        .find(session.conversation().id())
                        .filter(TerminalGroup::isRunning)
                        .isPresent();
        if (needed || !session.tryRetire()) {
            return false;
        }
        open.remove(session.conversation().id(), session);
        session.close();
        return true;
    }

    /** In the background, since it may wait for connections that another process's commands have open. */
    @SuppressWarnings("UndefinedEquals") // Futures are told apart by identity.
    private void leaveNetwork(Session session) {
        CompletableFuture<Boolean> left = session.network().leave();
        leaving.add(left);
        var unused = left.whenComplete((result, failure) -> leaving.remove(left));
    }

    private Session retain(ConversationId id) {
        while (true) {
            Session session = open.get(id);
            if (session == null) {
                // Also here, because a program may have turned the sweeper off.
                evictIdle();
                // Made outside the map's lock, since it reads files. One that loses the race has opened nothing.
                var made = new Session(services, claim(id), jobWatcher, notice -> notices.add(id, notice));
                session = Objects.requireNonNullElse(open.putIfAbsent(id, made), made);
            }
            if (session.tryRetain()) {
                return session;
            }
            open.remove(id, session);
        }
    }

    /** A new id gets its key only if the back end is ready, so that a refusal stores nothing. */
    Conversation claim(ConversationId id) {
        Conversations conversations = services.store().conversations();
        if (conversations.find(id).isEmpty()) {
            services.backend().checkReady();
        }
        return conversations.claim(id);
    }

    /** Remembers the mode and the workspace, for the commands that manage sandboxes. */
    void recordUse() {
        if (useRecorded
                || !services.can(Capability.LIFECYCLE)
                || services.workspace().isEmpty()) {
            return;
        }
        useRecorded = true;
        try {
            LastUse.write(
                    services.store().state(),
                    services.mode().toString(),
                    services.requireWorkspace().root());
        } catch (MikanException e) {
            services.events().warn(e);
        }
    }
}
