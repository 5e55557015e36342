package dev.mikan.app.preview;

import dev.mikan.ConversationId;
import dev.mikan.PreviewTarget;
import java.util.HashMap;
import java.util.Map;

/** Counts the previews' open requests and WebSockets. These limits are apart from the API's, and bound the memory. */
final class OpenRequests {
    /** Half of the connections that a sandbox can have, so that one stalled preview leaves room for the others. */
    static final int MAX_PER_PREVIEW = 128;

    static final int MAX_TOTAL = 1024;

    private record Key(ConversationId conversation, String preview) {
        Key(PreviewTarget target) {
            this(target.conversation(), target.preview().id());
        }
    }

    private final Map<Key, Integer> counts = new HashMap<>();
    private int total;

    /** Counts a request until {@link #leave}, unless there is no room. */
    synchronized boolean tryEnter(PreviewTarget target) {
        if (total >= MAX_TOTAL || counts.getOrDefault(new Key(target), 0) >= MAX_PER_PREVIEW) {
            return false;
        }
        counts.merge(new Key(target), 1, Integer::sum);
        total++;
        return true;
    }

    synchronized void leave(PreviewTarget target) {
        counts.computeIfPresent(new Key(target), (key, count) -> count == 1 ? null : count - 1);
        total--;
    }

    synchronized int total() {
        return total;
    }
}
