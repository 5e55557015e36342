package dev.mikan.internal.guest.environment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.Program;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeZonesTest {
    @ParameterizedTest
    @CsvSource({"Asia/Kolkata,+0530", "America/Phoenix,-0700", "Etc/GMT+5,-0500", "UTC,+0000", "JST-9,+0900"})
    void aHostWithNoZoneFilesGivesThePresentOffset(String zone, String offset) {
        assertThat(Program.run(List.of("date", "+%z"), Map.of("TZ", TimeZones.withoutFile(zone)))
                        .orThrow()
                        .strip())
                .isEqualTo(offset);
    }

    @ParameterizedTest
    @CsvSource(
            value = {"<+03>-3", "a'b; echo $(id) }"},
            quoteCharacter = '"')
    void aValueStaysText(String zone) {
        String script = "unset TZ; " + TimeZones.setDefault(zone) + "; printf %s \"$TZ\"";

        assertThat(Program.run(List.of("sh", "-c", script), Map.of()).orThrow()).isEqualTo(zone);
    }
}
