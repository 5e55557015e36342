package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Tells which id owns a key. That is written twice: in the conversation's {@link Facts}, and in a file beside the vaults.
 * So when the facts are lost, or only the vaults were restored, another spelling of the id cannot take the key and its
 * vault. A vault with neither record is one that mikan 0.5.3 left. A temporary id is its own key, and has only the first record.
 */
final class KeyOwners {
    private final StateDirectory state;

    KeyOwners(StateDirectory state) {
        this.state = state;
    }

    /** Throws if the facts are damaged. */
    Optional<ConversationId> find(String key) {
        Path facts = Conversation.factsFile(state, key);
        return PrivateFiles.read(facts)
                .map(content -> Facts.parse(content, facts).id())
                .or(() -> secondRecord(key));
    }

    /** Like {@link #find}, and also throws if the key was used by an id of which no record is left. */
    Optional<ConversationId> findOrRefuse(String key) {
        // Looked at first, because a claim that is under way writes its record before any of these.
        boolean used = Stream.of("conversations", "homes", "credentials")
                .anyMatch(directory ->
                        Files.isDirectory(state.root().resolve(directory).resolve(key)));
        Optional<ConversationId> owner = find(key);
        if (used && owner.isEmpty() && !new ConversationId(key).isTemporary()) {
            throw Facts.unusable(Conversation.factsFile(state, key), "is missing", null);
        }
        return owner;
    }

    /** Writes whichever record is missing. */
    void record(Conversation conversation) {
        if (secondRecord(conversation.key()).isEmpty()) {
            // Not synced, to keep a first command fast. A file that is cut short counts as missing.
            PrivateFiles.writeUnsynced(secondFile(conversation.key()), conversation.id() + "\n");
        }
        conversation.createFacts();
    }

    private Optional<ConversationId> secondRecord(String key) {
        return PrivateFiles.read(secondFile(key))
                .map(content -> new String(content, UTF_8))
                .filter(line -> line.length() > 1 && line.endsWith("\n"))
                .map(line -> new ConversationId(line.substring(0, line.length() - 1)));
    }

    private Path secondFile(String key) {
        return state.vaults().resolve(".mikan-owners").resolve(key);
    }
}
