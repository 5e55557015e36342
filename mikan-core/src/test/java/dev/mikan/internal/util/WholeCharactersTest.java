package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class WholeCharactersTest {
    @Property(tries = 500)
    void piecesDecodeToWhatTheWholeDoesHoweverItIsSplit(
            @ForAll String text, @ForAll byte[] noise, @ForAll @IntRange(min = 1, max = 5) int step)
            throws IOException {
        var all = new ByteArrayOutputStream();
        all.write((text + "é€🍊").getBytes(UTF_8));
        all.write(noise);
        byte[] bytes = all.toByteArray();
        var decoded = new StringBuilder();

        try (var out = new WholeCharacters(piece -> decoded.append(new String(piece, UTF_8)))) {
            for (int i = 0; i < bytes.length; i += step) {
                out.write(bytes, i, Math.min(step, bytes.length - i));
            }
        }

        assertThat(decoded.toString()).isEqualTo(new String(bytes, UTF_8));
    }
}
