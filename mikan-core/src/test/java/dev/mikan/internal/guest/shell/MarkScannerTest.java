package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class MarkScannerTest {
    static final String TOKEN = "0123456789abcdef0123456789abcdef";

    /** Output that looks as much like a mark as it can without being one. */
    @Provide
    Arbitrary<List<String>> outputs() {
        Arbitrary<String> nearMiss =
                Arbitraries.integers().between(0, TOKEN.length() - 1).map(n -> "ÿ" + TOKEN.substring(0, n));
        Arbitrary<String> piece =
                Arbitraries.oneOf(nearMiss, Arbitraries.of("\n", "\0", "ÿ", "x", "-" + TOKEN + "end 0\n"));
        return piece.list()
                .ofMaxSize(8)
                .map(pieces -> String.join("", pieces))
                .list()
                .ofMaxSize(5);
    }

    @Property(seed = "1")
    void outputAndMarksComeApartExactlyHoweverTheStreamIsCut(
            @ForAll("outputs") List<String> outputs,
            @ForAll @Size(min = 1, max = 6) List<@IntRange(min = 1, max = 90) Integer> cuts) {
        String stream =
                outputs.stream().map(output -> output + "ÿ" + TOKEN + "end 7\n").collect(Collectors.joining());
        assertThat(scan(stream, cuts))
                .isEqualTo(outputs.stream().map(output -> output + "[end 7]").collect(Collectors.joining()));
    }

    @Test
    void aMarkThatNeverEndsIsOutputAndNotAGrowingBuffer() {
        String endless = "ÿ" + TOKEN + "x".repeat(10_000);
        assertThat(scan(endless, List.of(100))).isEqualTo(endless);
    }

    static String scan(String stream, List<Integer> cuts) {
        var seen = new StringBuilder();
        var scanner = new MarkScanner(TOKEN, new MarkScanner.Listener() {
            @Override
            public void onOutput(byte[] bytes, int offset, int length) {
                seen.append(new String(bytes, offset, length, ISO_8859_1));
            }

            @Override
            public void onMark(String words) {
                seen.append('[').append(words).append(']');
            }
        });
        byte[] bytes = stream.getBytes(ISO_8859_1);
        for (int at = 0, turn = 0; at < bytes.length; turn++) {
            int length = Math.min(cuts.get(turn % cuts.size()), bytes.length - at);
            scanner.accept(bytes, at, length);
            at += length;
        }
        return seen.toString();
    }
}
