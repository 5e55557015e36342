package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What each conversation is told with its next result. They are kept apart from its session, which they outlast. */
final class Notices {
    private static final int MAX_NOTICES = 20;

    private final Map<ConversationId, Set<String>> pending = new ConcurrentHashMap<>();

    void add(ConversationId id, String text) {
        pending.compute(id, (unused, known) -> {
            Set<String> notices = known == null ? new LinkedHashSet<>() : known;
            if (notices.size() < MAX_NOTICES) {
                notices.add(text);
            }
            return notices;
        });
    }

    void forget(ConversationId id) {
        pending.remove(id);
    }

    List<String> take(ConversationId id) {
        Set<String> notices = pending.remove(id);
        return notices == null ? List.of() : List.copyOf(notices);
    }
}
