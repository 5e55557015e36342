package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Limits;
import dev.mikan.testing.FuzzTarget;

public class ModeAndSizeFuzzTest extends FuzzTarget {
    public static void fuzzerTestOneInput(byte[] input) {
        String text = new String(input, UTF_8);
        unlessRefused(() -> Mode.parse(text))
                .ifPresent(mode -> assertThat(Mode.parse(mode.toString())).isEqualTo(mode));
        unlessRefused(() -> Limits.parseMemory(text))
                .ifPresent(bytes -> assertThat(Limits.parseMemory(Limits.formatMemory(bytes)))
                        .isBetween(bytes - bytes / 100, bytes));
        unlessRefused(() -> Limits.NONE.withCpus(Limits.parseCpus(text)))
                .ifPresent(limits -> assertThat(Limits.NONE.withCpus(
                                Limits.parseCpus(Limits.formatCpus(limits.cpus().orElseThrow()))))
                        .isEqualTo(limits));
    }
}
