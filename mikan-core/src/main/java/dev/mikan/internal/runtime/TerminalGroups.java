package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.Outcome;
import dev.mikan.internal.store.conversation.Conversation;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The terminals of this process, by conversation. A conversation with none has no entry. */
final class TerminalGroups {
    private final Services services;
    private final Map<ConversationId, TerminalGroup> groups = new ConcurrentHashMap<>();
    private volatile boolean closed;

    TerminalGroups(Services services) {
        this.services = services;
    }

    Optional<TerminalGroup> find(ConversationId id) {
        return Optional.ofNullable(groups.get(id));
    }

    /** The conversation's group, with a place taken in it. The caller has a lease. */
    TerminalGroup reserve(Conversation conversation) {
        ConversationId id = conversation.id();
        while (true) {
            TerminalGroup known = groups.get(id);
            TerminalGroup group = known == null ? new TerminalGroup(services, conversation) : known;
            if (known == null) {
                if (groups.putIfAbsent(id, group) != null) {
                    continue;
                }
                PollingLoop.start("the terminals of " + conversation.key(), services.events(), () -> {
                    boolean more = !closed && group.watch();
                    if (!more) {
                        groups.remove(id, group);
                    }
                    return more;
                });
            }
            if (group.tryReserve()) {
                return group;
            }
            // What a purge has left must end now, since closing would no longer find it.
            group.endAll(new Outcome.Lost(TerminalGroup.PURGED));
            groups.remove(id, group);
        }
    }

    void close() {
        groups.values().stream()
                .map(group -> Detached.start(() -> {
                    group.endAll(new Outcome.Cancelled());
                    group.updateHold();
                    return true;
                }))
                .toList()
                .forEach(CompletableFuture::join);
        closed = true;
    }
}
