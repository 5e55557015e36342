package dev.mikan.spi;

import dev.mikan.Capability;
import dev.mikan.ConversationId;
import java.nio.file.Path;

/**
 * A conversation's names, and its places on the host. Before a machine starts, both directories exist with mode 0700.
 *
 * @param key up to 48 of {@code a-z}, {@code 0-9} and {@code -}, with no hyphen at either end
 * @param directoryName its directory's name in the workspace
 * @param guestName the name under which a managed sandbox sees that directory. A fork has its original's.
 * @param home a directory that outlasts the sandbox, for its {@code $HOME}
 * @param credentials holds copies of the file credentials and nothing else. A mode with
 *     {@link Capability#VAULT_FILES} mounts it read-only, or has them projected; see {@link GuestLayout}. Files put
 *     there later get the directory's owner and group, and its read permissions.
 */
public record Placement(
        ConversationId id, String key, String directoryName, String guestName, Path home, Path credentials) {
    /** For a conversation that is no fork. */
    public Placement(ConversationId id, String key, String directoryName, Path home, Path credentials) {
        this(id, key, directoryName, directoryName, home, credentials);
    }

    /** Where a managed sandbox sees the conversation's directory. */
    public String guestDirectory() {
        return GuestLayout.WORKSPACE + "/" + guestName;
    }
}
