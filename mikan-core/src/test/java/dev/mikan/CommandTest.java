package dev.mikan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CommandTest {
    @Test
    void itsVariablesMayHaveSixMebibytesInAllCountedInUtf8() {
        String value = "蜜".repeat(42_000);
        Command nearlyFull = Command.of("true")
                .withEnv(IntStream.range(0, 49).boxed().collect(Collectors.toMap(n -> "V" + n, n -> value)));

        assertThat(nearlyFull.withEnv("V0", value).withEnv("SMALL", "1").env()).hasSize(50);
        assertThatThrownBy(() -> nearlyFull.withEnv("MORE", value))
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(MikanException.Kind.TOO_LARGE))
                .hasMessageContaining("6 MiB");
    }
}
