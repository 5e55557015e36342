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
        var round = new Round(
                MarkScannerTest.TOKEN, () -> {}, fault -> assertThat(fault).isNotBlank());
        round.sendOutputTo((output, bytes, offset, length) -> assertThat(length).isPositive());
        byte[] bytes =
                stream.replace("þ", "ÿ" + MarkScannerTest.TOKEN + round.nonce()).getBytes(ISO_8859_1);
        round.accept(Output.STDOUT, bytes, 0, bytes.length);
        round.accept(Output.STDERR, bytes, 0, bytes.length);
        assertThat(round.noise() + round.missingTools()).doesNotContainPattern("\\p{Cc}");
        assertThat(!round.ended() || round.heard(Round.Mark.END).isPresent()).isTrue();
    }
}
