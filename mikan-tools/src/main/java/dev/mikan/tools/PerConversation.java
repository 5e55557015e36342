package dev.mikan.tools;

import dev.mikan.ConversationId;
import dev.mikan.Sandbox;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A value for each conversation, which outlasts an {@link AgentTools}: a server makes one of those for each request. Only
 * the conversations that changed last are kept.
 */
final class PerConversation<T> {
    private static final int MAX_CONVERSATIONS = 256;

    private record Key(Path state, String mode, ConversationId id) {}

    private final LinkedHashMap<Key, T> values = new LinkedHashMap<>();

    synchronized boolean has(Sandbox sandbox) {
        return values.containsKey(keyOf(sandbox));
    }

    /** Replaces the value, and returns the new one. Null stands for none. {@code change} must be quick. */
    synchronized @Nullable T update(Sandbox sandbox, UnaryOperator<@Nullable T> change) {
        Key key = keyOf(sandbox);
        T value = change.apply(values.remove(key));
        if (value != null) {
            values.put(key, value);
        }
        if (values.size() > MAX_CONVERSATIONS) {
            values.pollFirstEntry();
        }
        return value;
    }

    private static Key keyOf(Sandbox sandbox) {
        return new Key(sandbox.config().stateDirectory(), sandbox.config().mode(), sandbox.id());
    }
}
