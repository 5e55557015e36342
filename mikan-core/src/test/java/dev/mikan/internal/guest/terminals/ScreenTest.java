package dev.mikan.internal.guest.terminals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Sandboxes;
import dev.mikan.TerminalScreen;
import dev.mikan.TerminalSize;
import dev.mikan.Vault;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ScreenTest {
    private final Emulator emulator = new Emulator(new TerminalSize(20, 4));

    /** In the text, E stands for the escape, and | for a line's end. */
    private static String raw(String text) {
        return text.replace("E", "\033").replace("|", "\r\n");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", textBlock = """
            a\tb\tc                                      => a       b       c
            E[1;38;2;255;255;255;48;2;100;100;100;4mredE[0m => red
            E]0;a titleE\\textE]8;;http://xE\\ link       => text link
            EPunknownE\\text                             => text
            one|twoE[1;2HX                               => oXe|two
            gone|E[2JE[Hnew                              => new
            shell|E[?1049heditorE[?1049lback             => shell|back
            aE7bcE[?ud                                   => abcd
            蜜柑 and 🍊.                                  => 蜜柑 and 🍊.
            12345678901234567890E[K|next                 => 12345678901234567890|next
            12345678901234567890E(BE[mE[?25lE[Kx         => 12345678901234567890|x
            12345678901234567890E[DE[K                   => 123456789012345678
            12345678901234567890\tx                      => 12345678901234567890|x
            1234567890123456789蜜柑                      => 1234567890123456789|蜜柑
            123456789012345678蜜柑                       => 123456789012345678蜜|柑
            E[!pE[?3;4l12345678901234567890x             => 12345678901234567890|x
            蜜柑E[Gx                                     => x 柑
            E[?7l12345678901234567890abc                 => 1234567890123456789c
            E(0lqkE(B                                    => ┌─┐
            """)
    void outputIsDrawnAsATerminalWouldHoweverItIsSplit(String output, String shown) {
        emulator.write(raw(output));
        var piecemeal = new Emulator(new TerminalSize(20, 4));
        raw(output).codePoints().forEach(next -> piecemeal.write(Character.toString(next)));
        assertThat(emulator.rows().plain().text()).isEqualTo(shown.replace("|", "\n"));
        assertThat(piecemeal.rows()).isEqualTo(emulator.rows());
    }

    @Test
    void theScrollbackIsBoundedAndTakesNothingFromAFullScreenProgram() {
        for (int line = 1; line <= 5000; line++) {
            emulator.write(line + "\r\n");
        }
        emulator.write(raw("E[?1049h" + "page|".repeat(10) + "E[?1049l"));
        TerminalScreen screen = emulator.rows().plain();
        assertThat(screen.text()).isEqualTo("4998\n4999\n5000");
        assertThat(screen.scrollback().lines()).hasSize(1000).startsWith("3998").endsWith("4997");
        emulator.resize(new TerminalSize(20, 2));
        assertThat(emulator.rows().plain().scrollback()).endsWith("4999");
        emulator.write(raw("E[3J"));
        assertThat(emulator.rows().plain().scrollback()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a-long-secret-value",
                "a value that is longer than one row, with spaces",
                "秘密の 合言葉は蜜柑です",
                "first line of twenty\nsecond\n蜜柑 third"
            })
    void aValueIsMaskedWhereverItWrapsOrScrolls(String value, @TempDir Path directory) {
        Vault vault = Sandboxes.builder()
                .stateDirectory(directory.resolve("state"))
                .openVaults()
                .conversation("a");
        vault.putEnv("KEY", value);
        for (int indent = 0; indent < 20; indent++) {
            var fresh = new Emulator(new TerminalSize(20, 2));
            fresh.write(">".repeat(indent) + value.replace("\n", "\r\n") + "<");
            TerminalScreen screen = fresh.rows().masked(List.of(vault.mask()), List.of());
            assertThat(screen.scrollback() + screen.text())
                    .isEqualToIgnoringWhitespace(">".repeat(indent) + "[masked KEY]<");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "Enter, 13",
        "c-c, 3",
        "Ctrl+D, 4",
        "^Z, 26",
        "C-Space, 0",
        "Backspace, 127",
        "q, 113",
        "Q, 81",
        "-, 45",
        "^, 94",
        "Up, 27 91 65",
        "ArrowLeft, 27 91 68",
        "C-Right, 27 91 49 59 53 67",
        "S-Tab, 27 91 90",
        "M-x, 27 120",
        "F1, 27 79 80",
        "F12, 27 91 50 52 126",
        "Page_Down, 27 91 54 126"
    })
    void aKeyIsWhatAnXtermSends(String name, String codes) {
        assertThat(KeySequences.encode(name, emulator.cursorKeyPrefix()).chars().mapToObj(String::valueOf))
                .containsExactly(codes.split(" "));
    }

    @Test
    void arrowsFollowTheProgramsModeAndAnUnknownKeyIsRefused() {
        emulator.write(raw("E[?1h"));
        assertThat(KeySequences.encode("Up", emulator.cursorKeyPrefix())).isEqualTo(raw("EOA"));
        for (String name : List.of("", "hello", "F13", "C-1", "C-")) {
            assertThatThrownBy(() -> KeySequences.encode(name, "")).hasMessageContaining("is not a key");
        }
    }
}
