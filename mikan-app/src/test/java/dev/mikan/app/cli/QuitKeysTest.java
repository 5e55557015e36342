package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuitKeysTest {
    private final QuitKeys keys = new QuitKeys();

    @ParameterizedTest
    @ValueSource(strings = {"\035", "\033[27;5;93~", "\033[93;5u", "\033[93;133:1u\033[93;133:3u"})
    void theThirdPressQuitsInEveryEncoding(String press) {
        assertThat(type("text" + press, 0)).isFalse();
        assertThat(type(press, 400)).isFalse();
        assertThat(type(press, 800)).isTrue();
    }

    @Test
    void anotherKeyBetweenThePressesStartsTheCountAgain() {
        assertThat(type("\035\035j\035\035\033[A\035", 0)).isFalse();
    }

    @Test
    void onlyThePressesOfTheLastSecondCount() {
        assertThat(type("\035", 0)).isFalse();
        assertThat(type("\035", 700)).isFalse();
        assertThat(type("\035", 1400)).isFalse();
        assertThat(type("\035", 1500)).isTrue();
    }

    private boolean type(String input, long millis) {
        return keys.areCompletedBy(
                input.getBytes(UTF_8), Duration.ofMillis(millis).toNanos());
    }
}
