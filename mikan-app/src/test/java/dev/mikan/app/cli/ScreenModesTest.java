package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What tmux cannot show; {@link ShellCommandTest} has the rest. {@code ^} stands for the escape character. */
class ScreenModesTest {
    @Test
    void plainTextNeedsNoReset() {
        assertThat(resetAfter("蜜柑 [?1049h\r\n")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ^[?1;1049h         | ^[?1049l
            ^[?47h             | ^[?47l
            ^[>1u              | ^[<99u
            ^[?1049h^[>1u      | ^[<99u^[?1049l^[<99u
            ^[5 q              | ^[0 q
            ^]11;#ff0000^\\    | ^]111^\\
            ^]4;1;#ff0000^\\   | ^]104^\\
            ^]8;;http://a^\\   | ^]8;;^\\
            """)
    void aSettingThatIsNotSafeToResetIsResetOnlyAfterAChange(String output, String reset) {
        assertThat(resetAfter(output)).startsWith(reset);
        assertThat(resetAfter("^[1m")).doesNotContain(reset);
    }

    @ParameterizedTest
    @CsvSource({"^[?1049h^[?1049l", "^]11;?^\\", "^]0;[?1049h^\\", "^[?u", "^([?1049h", "^P[?1049h^\\"})
    void questionsTitlesAndWhatTheProgramUndidAddNothing(String output) {
        assertThat(resetAfter(output)).isEqualTo(resetAfter("^[1m"));
    }

    @ParameterizedTest
    @CsvSource({"^", "^[3", "^]0;title", "^Pq"})
    void anUnfinishedSequenceIsEndedFirst(String output) {
        assertThat(resetAfter(output)).startsWith("\030^\\");
    }

    /** Gives the output a byte at a time, so that every sequence is split. */
    private static String resetAfter(String output) {
        var modes = new ScreenModes();
        for (byte next : output.replace('^', '\033').getBytes(UTF_8)) {
            modes.watch(new byte[] {next}, 1);
        }
        return modes.reset().replace('\033', '^');
    }
}
