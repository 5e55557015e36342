package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.charset.Charset;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextFilesTest {
    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
    void unicodeReadsTheSameWithAndWithoutAByteOrderMark(String name) {
        Charset charset = Charset.forName(name);
        for (String text : List.of("", "\n", "A=", "#蜜柑\n", "A=😀\n")) {
            assertThat(TextFiles.decode(text.getBytes(charset), "f")).isEqualTo(text);
            assertThat(TextFiles.decode(("\ufeff" + text).getBytes(charset), "f"))
                    .isEqualTo(text);
        }
    }

    @Test
    void anotherEncodingIsRefusedWithItsLine() {
        assertThatThrownBy(() -> TextFiles.decode("A=1\nB=café\n".getBytes(ISO_8859_1), "f"))
                .hasMessage("f, line 2: this is not UTF-8 text. Save the file as UTF-8.");
        assertThatThrownBy(() -> TextFiles.decode(new byte[] {0, 0, (byte) 0xFF, (byte) 0xFE}, "f"))
                .hasMessageStartingWith("f, line 1: ");
    }
}
