package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BoundValueMaskTest {
    private static ValueMask bound(String value, Map<String, String> others) {
        return new ValueMask(others, Map.of(), List.of(Map.entry("BOUND", value)));
    }

    /** A reader that stops at a limit, as the tool read does, would otherwise stop later after a right guess. */
    @Test
    void asMuchIsPassedOnAfterARightGuessAsAfterAWrongOne() throws IOException {
        for (String guess : List.of("xxxxx", "txxxx", "xxxxt", "tange")) {
            var passed = new ByteArrayOutputStream();
            OutputStream stream = bound("tangerine-01", Map.of()).wrap(passed);
            stream.write(("0123456789" + guess).getBytes(UTF_8));
            assertThat(passed.toString(UTF_8)).as(guess).isEqualTo("0123");
            stream.flush();
            assertThat(passed.toString(UTF_8)).isEqualTo("0123456789" + guess);
        }
    }

    @Test
    void inAnyPiecesABoundValueIsMaskedAsAnUnboundOneIs() throws IOException {
        for (int seed = 0; seed < 1000; seed++) {
            var random = new Random(seed);
            String value = letters(random, 8 + random.nextInt(10));
            String other = letters(random, 8) + "z";
            var text = new StringBuilder();
            for (int piece = 0; piece < 8; piece++) {
                List<String> choices = List.of(value, other, value.substring(random.nextInt(8)), letters(random, 5));
                text.append(choices.get(random.nextInt(choices.size())));
            }
            byte[] bytes = text.toString().getBytes(UTF_8);
            var masked = new ByteArrayOutputStream();
            try (OutputStream stream = bound(value, Map.of("OTHER", other)).wrap(masked)) {
                for (int at = 0, size; at < bytes.length; at += size) {
                    size = 1 + random.nextInt(Math.min(30, bytes.length - at));
                    stream.write(bytes, at, size);
                }
            }
            assertThat(masked.toString(UTF_8))
                    .as("seed %d", seed)
                    .isEqualTo(new ValueMask(Map.of("BOUND", value, "OTHER", other), Map.of()).apply(text.toString()));
        }
    }

    @Test
    @Timeout(10)
    void aLongValueThatRepeatsItselfIsFoundInLinearTimeEvenByteByByte() throws IOException {
        var masked = new ByteArrayOutputStream();
        try (OutputStream stream = bound("a".repeat(128_000), Map.of()).wrap(masked)) {
            for (int i = 0; i < 1_000_000; i++) {
                stream.write('a');
            }
        }
        assertThat(masked.toString(UTF_8)).isEqualTo("[masked BOUND]");
    }

    /** From so few letters that values overlap. One of them has two bytes. */
    private static String letters(Random random, int count) {
        return random.ints(count, 0, 8).mapToObj(n -> n == 0 ? "é" : "a").collect(Collectors.joining());
    }
}
