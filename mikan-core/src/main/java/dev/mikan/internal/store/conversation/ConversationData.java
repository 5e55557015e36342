package dev.mikan.internal.store.conversation;

import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.workspace.Workspace;
import java.util.Optional;

/**
 * Everything that is stored for one conversation on the host. Whatever acts on all of it goes through this class, so a
 * new kind of data is added here and nowhere else.
 */
public final class ConversationData {
    private final Conversation conversation;
    private final StoredVault vault;
    private final Optional<Workspace> workspace;

    /** @param workspace present if the conversation has a directory of its own in it */
    public ConversationData(Conversation conversation, StoredVault vault, Optional<Workspace> workspace) {
        this.conversation = conversation;
        this.vault = vault;
        this.workspace = workspace;
    }

    /** Deletes all of it but the claim on its key, which other processes may still rely on. */
    public void delete() {
        workspace.ifPresent(found -> found.delete(conversation.placement()));
        vault.delete();
        conversation.purge();
    }
}
