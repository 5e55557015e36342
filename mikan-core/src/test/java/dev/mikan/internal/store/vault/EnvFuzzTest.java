package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.FuzzTarget;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

public class EnvFuzzTest extends FuzzTarget {
    public static void fuzzerTestOneInput(byte[] input) {
        unlessRefused(() -> DotEnv.parse(input, "input"))
                .ifPresent(imported -> assertThat(EnvFile.parse(EnvFile.edit("", imported, Set.of())))
                        .isEqualTo(imported));

        // Whatever a vault's file holds, storing one value changes that value and no other.
        String[] parts = (new String(input, UTF_8) + "\0").split("\0", -1);
        var expected = new TreeMap<>(EnvFile.parse(parts[0]));
        expected.put("A", parts[1]);
        String stored = EnvFile.edit(parts[0], Map.of("A", parts[1]), Set.of());
        assertThat(EnvFile.parse(stored)).isEqualTo(expected);
        expected.remove("A");
        assertThat(EnvFile.parse(EnvFile.edit(stored, Map.of(), Set.of("A")))).isEqualTo(expected);
    }
}
