package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class TextEditTest {
    @Test
    void linesWrittenWithLfMatchACrlfFileAndKeepItsEnds() {
        assertThat(apply("a\r\nb\r\nc\r\n".getBytes(UTF_8), "a\nb", "x\ny"))
                .asString(UTF_8)
                .isEqualTo("x\r\ny\r\nc\r\n");
    }

    @Test
    void aLatin1FileStaysLatin1() {
        assertThat(apply("un café".getBytes(ISO_8859_1), "café", "thé")).isEqualTo("un thé".getBytes(ISO_8859_1));
    }

    @Test
    void overlappingMatchesAreAmbiguous() {
        assertThatThrownBy(() -> apply("ababa".getBytes(UTF_8), "aba", "x")).hasMessageContaining("2 times");
    }

    @Test
    void halfACharacterIsNeverTakenForAQuestionMark() {
        byte[] content = "why?".getBytes(UTF_8);
        assertThatThrownBy(() -> apply(content, "\ud83d", "x")).hasMessageContaining("surrogate");
        assertThatThrownBy(() -> apply(content, "why", "\ud83d")).hasMessageContaining("surrogate");
    }

    @Test
    void aCharacterThatArrivesInPiecesIsStillUtf8AndOneThatIsCutOffIsNot() {
        assertThat(apply("蜜 café".getBytes(UTF_8), "caf", "é")).asString(UTF_8).isEqualTo("蜜 éé");
        assertThat(apply("café".getBytes(ISO_8859_1), "caf", "é")).isEqualTo("éé".getBytes(ISO_8859_1));
    }

    private static byte[] apply(byte[] content, String oldText, String newText) {
        var edit = new TextEdit(oldText, newText, "f");
        for (byte next : content) {
            edit.write(next);
        }
        TextEdit.Splice splice = edit.splice();
        int rest = (int) splice.offset() + splice.length();
        return ByteBuffer.allocate((int) splice.newSize())
                .put(content, 0, (int) splice.offset())
                .put(splice.bytes())
                .put(content, rest, content.length - rest)
                .array();
    }
}
