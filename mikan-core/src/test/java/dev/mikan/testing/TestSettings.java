package dev.mikan.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.BackendSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;

/** Reads settings as mikan does, for the tests of a mode's own keys. */
public final class TestSettings {
    private TestSettings() {}

    /** What {@code provider} gets from these members of the sandbox section, none of which may be unknown. */
    public static BackendSettings read(BackendProvider provider, String members) {
        try {
            Path state = Files.createTempDirectory("settings");
            try {
                Files.writeString(state.resolve("settings.json"), "{\"sandbox\": {" + members + "}}");
                var warnings = new ArrayList<Event>();
                Settings settings = new SettingsFile(state, provider::readSettings, warnings::add).current();
                assertThat(warnings).isEmpty();
                return settings.forBackend();
            } finally {
                PrivateFiles.delete(state);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void assertRefused(BackendProvider provider, String member, String key) {
        assertThatThrownBy(() -> read(provider, member))
                .isInstanceOf(MikanException.class)
                .hasMessageContainingAll("settings.json", key, "must be");
    }
}
