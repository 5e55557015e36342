package dev.mikan.internal.store.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.internal.util.TextFiles;
import dev.mikan.testing.FuzzTarget;

public class SettingsFuzzTest extends FuzzTarget {
    public static void fuzzerTestOneInput(byte[] input) {
        unlessRefused(() -> SettingsReader.read(
                        TextFiles.decode(input, "input"),
                        "input",
                        warning -> assertThat(warning).doesNotContainPattern("\\p{Cc}")))
                .ifPresent(settings -> {
                    assertThat(settings.maxRunning()).isPositive();
                    assertThat(settings.idleTimeout()).isPositive();
                    assertThat(Command.of("").withTimeout(settings.timeout()).timeout())
                            .isPresent();
                });
    }
}
