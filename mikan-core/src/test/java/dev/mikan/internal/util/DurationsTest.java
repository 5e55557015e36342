package dev.mikan.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DurationsTest {
    @ParameterizedTest
    @CsvSource({
        "500ms, PT0.5S",
        ".5s, PT0.5S",
        "0s, PT0S",
        "' 90 S ', PT90S",
        "1.23456m, PT74.074S",
        "1h30m, PT90M",
        "1 hour 30 mins, PT90M",
        "2 hrs, PT2H",
        "400 days, P400D"
    })
    void aDurationIsOneOrMoreNumbersWithUnits(String text, Duration expected) {
        assertThat(Durations.parse(text)).contains(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " ", "30", "1h30", "s", "-1s", "1.s", "1e3s", "1 week", "1s,", "1234567890s"})
    void aBareNumberOrAnythingElseIsNoDuration(String text) {
        assertThat(Durations.parse(text)).isEmpty();
    }
}
