package dev.mikan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException.Kind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ValuesTest {
    @ParameterizedTest
    @ValueSource(strings = {"", ".", "..", "a/b", "a\nb", "a\u0085", "\ud800"})
    void aBadIdIsRefusedWithAnExample(String id) {
        assertThatThrownBy(() -> new ConversationId(id))
                .isInstanceOf(MikanException.class)
                .hasMessageContaining("such as D123");
    }

    @Test
    void eachStatedLimitHoldsAtItsEdgeAndRefusesJustPastIt() {
        assertThat(new ConversationId("é".repeat(100)).value()).hasSize(100);
        assertThatThrownBy(() -> new ConversationId("é".repeat(100) + "x")).hasMessageContaining("200 bytes");
        assertThat(Command.of("é".repeat(1 << 19))
                        .withEnv("A", "é".repeat(64_000))
                        .env())
                .containsKey("A");
        assertThatThrownBy(() -> Command.of("é".repeat(1 << 19) + "x"))
                .hasMessageContaining("1 MiB")
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(Kind.TOO_LARGE));
        assertThatThrownBy(() -> Command.of("").withEnv("A", "é".repeat(64_000) + "x"))
                .hasMessageContaining("128,000 bytes");
    }

    @Test
    void aRefusalDoesNotRepeatWhatMayBeASecret() {
        assertThatThrownBy(() -> new EnvName("TOKEN=hunter2")).hasMessageNotContaining("hunter2");
        assertThatThrownBy(() -> Command.of("").withEnv("TOKEN", "hunter2\0"))
                .hasMessageContaining("TOKEN")
                .hasMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource({
        "512m,536870912,512m",
        "2g,2147483648,2g",
        "2GB,2147483648,2g",
        "512Mi,536870912,512m",
        "1.5 GiB,1610612736,1.5g",
        "67108864,67108864,64m"
    })
    void sizesAreReadAsPeopleWriteThem(String text, long bytes, String shown) {
        assertThat(Limits.parseMemory(text)).isEqualTo(bytes);
        assertThat(Limits.formatMemory(bytes)).isEqualTo(shown);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "banana", "0", "-1", "NaN", "1e3", "0x10", "1,5", "9999999999999999999t"})
    void whatIsNoLimitIsRefusedWithAnExample(String text) {
        assertThatThrownBy(() -> Limits.parseMemory(text)).hasMessageContaining("such as 512m");
        assertThatThrownBy(() -> Limits.parseCpus(text)).hasMessageContaining("such as 0.5");
    }
}
