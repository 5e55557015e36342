package dev.mikan.internal.store.vault;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Opens vaults as a process does, with an id's lower case as its key. */
public final class TestVaults {
    private TestVaults() {}

    public static VaultStore open(Path state, Consumer<Event> events) {
        return open(state, Optional.empty(), events);
    }

    static VaultStore open(Path state, Optional<String> common, Consumer<Event> events) {
        StateDirectory directory = StateDirectory.open(state, Optional.empty());
        var keys = new VaultStore.Keys() {
            @Override
            public String previewKey(ConversationId id) {
                return id.value().toLowerCase(Locale.ROOT);
            }

            @Override
            public String claimKey(ConversationId id) {
                return previewKey(id);
            }
        };
        return new VaultStore(directory, new SettingsFile(state, section -> "", events)::current, keys, common, events);
    }

    /** Fills a state directory with what mikan 0.5.3 writes. */
    public static void copyOriginalState(Path state) throws IOException {
        Path original = Rigs.project()
                .resolve("mikan-core/src/test/resources/dev/mikan/internal/store/vault/mikan-0.5.3-state");
        try (Stream<Path> files = Files.walk(original)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                PrivateFiles.write(state.resolve(original.relativize(file)), Files.readAllBytes(file));
            }
        }
    }

    /** The variables of that directory's conversation D123. */
    public static Map<String, String> originalVariables() {
        return Map.of(
                "BACKSLASH", "c:\\new\\table",
                "DOLLAR", "$HOME`id`",
                "EMPTY", "",
                "EQUALS", "a=b==",
                "HASH", "p#ss #1",
                "INNER", "say \"hi\" it's",
                "PLAIN", "abc",
                "SPACED", "two words",
                "UNI", "蜜柑");
    }
}
