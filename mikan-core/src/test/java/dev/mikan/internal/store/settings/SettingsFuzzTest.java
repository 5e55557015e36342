package dev.mikan.internal.store.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.backends.docker.ImageProvider;
import dev.mikan.backends.local.LocalProvider;
import dev.mikan.internal.util.TextFiles;
import dev.mikan.spi.SettingsSection;
import dev.mikan.testing.FuzzTarget;
import java.util.List;
import java.util.function.Consumer;

public class SettingsFuzzTest extends FuzzTarget {
    public static void fuzzerTestOneInput(byte[] input) {
        Consumer<String> warnings = warning -> assertThat(warning).doesNotContainPattern("\\p{Cc}");
        unlessRefused(() -> {
                    var section = new SettingsSection(
                            SettingsJson.read(TextFiles.decode(input, "input"), "input", warnings),
                            "input",
                            "sandbox.");
                    return AllSettings.read(
                                    section,
                                    own -> List.of(
                                            new ImageProvider().readSettings(own),
                                            new LocalProvider().readSettings(own)),
                                    warnings)
                            .plain();
                })
                .ifPresent(settings -> {
                    assertThat(settings.maxRunning()).isPositive();
                    assertThat(settings.idleTimeout()).isPositive();
                    assertThat(Command.of("").withTimeout(settings.timeout()).timeout())
                            .isPresent();
                });
    }
}
