package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class TextEditTest {
    @Test
    void linesWrittenWithLfMatchACrlfFileAndKeepItsEnds() {
        assertThat(TextEdit.apply("a\r\nb\r\nc\r\n".getBytes(UTF_8), "a\nb", "x\ny", "f"))
                .asString(UTF_8)
                .isEqualTo("x\r\ny\r\nc\r\n");
    }

    @Test
    void aLatin1FileStaysLatin1() {
        assertThat(TextEdit.apply("un café".getBytes(ISO_8859_1), "café", "thé", "f"))
                .isEqualTo("un thé".getBytes(ISO_8859_1));
    }

    @Test
    void overlappingMatchesAreAmbiguous() {
        assertThatThrownBy(() -> TextEdit.apply("ababa".getBytes(UTF_8), "aba", "x", "f"))
                .hasMessageContaining("2 times");
    }

    @Test
    void halfACharacterIsNeverTakenForAQuestionMark() {
        byte[] content = "why?".getBytes(UTF_8);
        assertThatThrownBy(() -> TextEdit.apply(content, "\ud83d", "x", "f")).hasMessageContaining("surrogate");
        assertThatThrownBy(() -> TextEdit.apply(content, "why", "\ud83d", "f")).hasMessageContaining("surrogate");
    }
}
