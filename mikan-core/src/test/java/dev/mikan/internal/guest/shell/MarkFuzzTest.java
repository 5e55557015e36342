package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import dev.mikan.testing.FuzzTarget;
import java.util.List;

public class MarkFuzzTest extends FuzzTarget {
    /** Byte 0xFE stands for the start of a mark, which a fuzzer could not guess. */
    public static void fuzzerTestOneInput(byte[] input) {
        String stream = new String(input, ISO_8859_1);
        String marked = stream.replace("þ", "ÿ" + MarkScannerTest.TOKEN);
        assertThat(MarkScannerTest.scan(marked, List.of(1)))
                .isEqualTo(MarkScannerTest.scan(marked, List.of(Integer.MAX_VALUE)));

        // Whatever a guest sends, it becomes output, a mark or a fault, and never an exception.
        var state = new CommandState(
                MarkScannerTest.TOKEN, () -> {}, failure -> assertThat(failure).isNotBlank());
        state.sendOutputTo((output, bytes, offset, length) -> assertThat(length).isPositive());
        byte[] bytes =
                stream.replace("þ", "ÿ" + MarkScannerTest.TOKEN + state.nonce()).getBytes(ISO_8859_1);
        state.accept(Output.STDOUT, bytes, 0, bytes.length);
        state.accept(Output.STDERR, bytes, 0, bytes.length);
        assertThat(state.startupOutput() + state.missingTools()).doesNotContainPattern("\\p{Cc}");
        assertThat(!state.ended() || state.received(CommandState.Mark.END).isPresent())
                .isTrue();
    }
}
