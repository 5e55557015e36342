package dev.mikan.internal.store;

import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.spi.Locks;

/** An opened state directory with its settings, conversations and vaults. None of it needs an engine. */
public record Store(StateDirectory state, SettingsFile settingsFile, Conversations conversations, VaultStore vaults) {
    /** Reads the settings, and reuses the last result while the file is unchanged. */
    public Settings settings() {
        return settingsFile.current();
    }

    public Locks locks() {
        return state.locks();
    }
}
