package dev.mikan.internal.guest.terminals;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import dev.mikan.TerminalScreen;
import dev.mikan.TerminalSize;
import dev.mikan.testing.FuzzTarget;
import java.util.ArrayList;
import java.util.List;

public class TerminalFuzzTest extends FuzzTarget {
    /** The input is taken once as a helper's frames, and once as a program's output. */
    public static void fuzzerTestOneInput(byte[] input) {
        assertThat(heard(input, 1)).isEqualTo(heard(input, Math.max(1, input.length)));

        var emulator = new Emulator(new TerminalSize(12, 5));
        String[] parts = new String(input, UTF_8).split("~", -1);
        for (String part : parts) {
            assertThat(emulator.write(part).length()).isLessThan(2048);
            emulator.resize(new TerminalSize(2 + part.length() % 20, 2 + part.length() % 7));
        }
        TerminalScreen screen = emulator.rows().plain();
        assertThat(screen.text().lines().count()).isLessThanOrEqualTo(8);
        assertThat(screen.scrollback().lines().count()).isLessThanOrEqualTo(TerminalScreen.MAX_SCROLLBACK_ROWS);
        assertThat(screen.text() + screen.scrollback()).doesNotContainPattern("[\\p{Cc}&&[^\n]]");
    }

    /** Whatever the frames say, output stays within the credit, and nothing follows the one end. */
    private static List<String> heard(byte[] input, int atOnce) {
        var heard = new ArrayList<String>();
        var link = new TerminalLink(new TerminalLink.Listener() {
            private int total;
            private boolean ended;

            @Override
            public void onOutput(byte[] bytes) {
                total += bytes.length;
                assertThat(total).isLessThanOrEqualTo(TerminalLink.OUTPUT_WINDOW);
                hear(new String(bytes, UTF_8), false);
            }

            @Override
            public void onExit(int code) {
                assertThat(code).isBetween(0, 255);
                hear("exit " + code, true);
            }

            @Override
            public void onLost(String reason) {
                hear(reason, true);
            }

            private void hear(String what, boolean last) {
                assertThat(ended).isFalse();
                ended = last;
                heard.add(what);
            }
        });
        for (int at = 0; at < input.length; at += atOnce) {
            link.onBytes(Output.STDOUT, input, at, Math.min(atOnce, input.length - at));
        }
        link.onClosed("the end");
        return heard;
    }
}
