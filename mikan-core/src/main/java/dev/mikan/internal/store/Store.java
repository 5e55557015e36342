package dev.mikan.internal.store;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.AllSettings;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.spi.Locks;

/** An opened state directory with its settings, conversations and vaults. None of it needs an engine. */
public record Store(StateDirectory state, SettingsFile settingsFile, Conversations conversations, VaultStore vaults) {
    /** The plain settings. What is about one sandbox must come from {@link #settings(Conversation)} instead. */
    public Settings settings() {
        return settingsFile.current();
    }

    /** The plain settings and the templates. */
    public AllSettings allSettings() {
        return settingsFile.all();
    }

    /** The settings that apply to one conversation. It refuses if the conversation's template is gone. */
    public Settings settings(Conversation conversation) {
        return conversation.facts().settings(allSettings());
    }

    /**
     * Like {@link #settings(Conversation)}, for stopping, measuring and listing, which run nothing of a user's. It gives
     * the plain settings if the template is gone or the conversation's record is damaged.
     */
    public Settings settingsForUpkeep(Conversation conversation) {
        AllSettings all = allSettings();
        try {
            return conversation.facts().findSettings(all).orElse(all.plain());
        } catch (MikanException damaged) {
            return all.plain();
        }
    }

    /** Like {@link #settingsForUpkeep(Conversation)}, for an id that may have no key yet. */
    public Settings settingsForUpkeep(ConversationId id) {
        return conversations.find(id).map(this::settingsForUpkeep).orElseGet(this::settings);
    }

    /** Like {@link #settingsForUpkeep(ConversationId)}, for keys other than the network's. With no templates it reads no file of the conversation's. */
    public Settings settingsApartFromNetwork(ConversationId id) {
        AllSettings all = allSettings();
        return all.templates().isEmpty() ? all.plain() : settingsForUpkeep(id);
    }

    public Locks locks() {
        return state.locks();
    }
}
