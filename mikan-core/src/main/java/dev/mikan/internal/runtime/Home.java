package dev.mikan.internal.runtime;

import dev.mikan.ConversationId;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.spi.Mode;
import java.util.function.Supplier;

/** A state directory with its settings, conversations and vaults: all that needs no engine. */
final class Home implements VaultStore.Keys {
    final Mode mode;
    final StateDirectory state;
    final Events events;
    final Supplier<Settings> settings;
    final Conversations conversations;
    final VaultStore vaults;

    Home(Mode mode, StateDirectory state, Events events) {
        this.mode = mode;
        this.state = state;
        this.events = events;
        this.settings = new SettingsFile(state.root(), events)::current;
        this.conversations = new Conversations(state);
        this.vaults = new VaultStore(state, settings, this, events);
    }

    @Override
    public String preview(String text) {
        var id = new ConversationId(text);
        // A vault that must first be moved to its new key shows only once it has been.
        return mode.commonVault()
                .orElseGet(() ->
                        (conversations.hasOldVault(id) ? conversations.claim(id) : conversations.preview(id)).key());
    }

    @Override
    public String claim(String text) {
        var id = new ConversationId(text);
        return mode.commonVault().orElseGet(() -> conversations.claim(id).key());
    }
}
