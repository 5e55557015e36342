package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class TextEditTest {
    @Example
    void linesWrittenWithLfMatchACrlfFileAndKeepItsEnds() {
        assertThat(apply("a\r\nb\r\nc\r\n".getBytes(UTF_8), "a\nb", "x\ny"))
                .asString(UTF_8)
                .isEqualTo("x\r\ny\r\nc\r\n");
    }

    @Example
    void aLatin1FileStaysLatin1() {
        assertThat(apply("un café".getBytes(ISO_8859_1), "café", "thé")).isEqualTo("un thé".getBytes(ISO_8859_1));
    }

    @Example
    void overlappingMatchesAreAmbiguous() {
        assertThatThrownBy(() -> apply("ababa".getBytes(UTF_8), "aba", "x")).hasMessageContaining("2 times");
    }

    @Example
    void halfACharacterIsNeverTakenForAQuestionMark() {
        byte[] content = "why?".getBytes(UTF_8);
        assertThatThrownBy(() -> apply(content, "\ud83d", "x")).hasMessageContaining("surrogate");
        assertThatThrownBy(() -> apply(content, "why", "\ud83d")).hasMessageContaining("surrogate");
    }

    @Example
    void aCharacterThatArrivesInPiecesIsStillUtf8AndOneThatIsCutOffIsNot() {
        assertThat(apply("蜜 café".getBytes(UTF_8), "caf", "é")).asString(UTF_8).isEqualTo("蜜 éé");
        assertThat(apply("café".getBytes(ISO_8859_1), "caf", "é")).isEqualTo("éé".getBytes(ISO_8859_1));
    }

    @Example
    void newLinesGetTheFilesLineEndsWhicheverTheTextsHave() {
        assertThat(edited("a\r\nb\r\n", "a", "a\nnew")).isEqualTo("a\r\nnew\r\nb\r\n");
        assertThat(edited("a\r\nb", "b", "b\nc\n")).isEqualTo("a\r\nb\r\nc\r\n");
        assertThat(edited("a\r\nb\r\n", "\nb", "")).isEqualTo("a\r\n");
        assertThat(edited("a\r\nb\r\n", "a\r", "x\r")).isEqualTo("x\r\nb\r\n");
        assertThat(edited("a\nb\n", "a\r\nb", "x\r\ny\r\nz")).isEqualTo("x\ny\nz\n");
        assertThat(edited("a", "a", "a\r\nb")).isEqualTo("a\r\nb");
    }

    @Example
    void aProgramCanBringCrlfIntoAnLfFile() {
        assertThat(edited("a\nb\n", "a", "x\r\ny")).isEqualTo("x\r\ny\nb\n");
    }

    @Example
    void inAMixedFileEachLineKeepsItsOwnEnd() {
        assertThat(edited("a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n")).isEqualTo("A\r\nB\nC\r\n");
        assertThat(edited("a\r\nb\nc\r\n", "b", "b\nnew")).isEqualTo("a\r\nb\nnew\nc\r\n");
        assertThat(edited("x\r\nx\n", "x\n", "y\n")).isEqualTo("x\r\ny\n");
    }

    @Example
    void anEditOfNothingButLineEndsIsTakenLiterally() {
        assertThat(edited("a\r\nb\r\n", "a\r\n", "a\n")).isEqualTo("a\nb\r\n");
        assertThat(replaceAll("a\r\nb\r\n", "\r\n", "\n")).isEqualTo("a\nb\n");
    }

    @Example
    void aCharacterThatTheFilesEncodingMayLackIsRefused() {
        byte[] western = "café;2".getBytes(ISO_8859_1);
        assertThatThrownBy(() -> apply(western, "2", "2€")).hasMessageContainingAll("not UTF-8", "iconv");
        assertThatThrownBy(() -> apply(western, "café", "€")).hasMessageContaining("not UTF-8");
        for (var other : Map.of("windows-1251", "привет", "Shift_JIS", "日本語の表示", "GBK", "简体中文")
                .entrySet()) {
            Charset charset = Charset.forName(other.getKey());
            byte[] content = (other.getValue() + " = 2").getBytes(charset);
            assertThatThrownBy(() -> apply(content, "2", "é")).hasMessageContaining("not UTF-8");
            assertThat(apply(content, "2", "3")).isEqualTo((other.getValue() + " = 3").getBytes(charset));
        }
    }

    @Example
    void aMatchInsideACharacterOfAnotherEncodingIsRefused() {
        // The second byte of 表 is a backslash.
        byte[] content = "日本語の表示".getBytes(Charset.forName("Shift_JIS"));
        assertThatThrownBy(() -> apply(content, "\\", "/")).hasMessageContaining("inside a character");
    }

    @Example
    void utf8WithAStrayByteStaysUtf8AndUtf16IsRefused() {
        // Each character here stands for one byte.
        String mikan = new String("蜜柑".getBytes(UTF_8), ISO_8859_1);
        assertThat(apply((mikan + " \377 x").getBytes(ISO_8859_1), "x", "蜜柑"))
                .asString(ISO_8859_1)
                .isEqualTo(mikan + " \377 " + mikan);
        assertThatThrownBy(() -> apply("a=1".getBytes(UTF_16), "1", "22")).hasMessageContaining("UTF-16");
        assertThatThrownBy(() -> apply("a=1".getBytes(UTF_16LE), "1", "22")).hasMessageContaining("UTF-16");
    }

    @Example
    void severalMatchesAreRefusedWithTheirLines() {
        assertThatThrownBy(() -> edited("x\r\ny\r\nx\r\n", "x", "z"))
                .hasMessageContainingAll("2 times", "lines 1, 3", "replaceAll");
    }

    @Provide
    Arbitrary<String> text() {
        return Arbitraries.strings().withChars("ab\né").ofMaxLength(20);
    }

    @Provide
    Arbitrary<String> sought() {
        return Arbitraries.strings().withChars("ab\né").ofMinLength(1).ofMaxLength(3);
    }

    @Property(seed = "6", tries = 1000)
    void replacingAllIsAPlainReplacementWithEitherLineEnd(
            @ForAll("text") String text,
            @ForAll("sought") String oldText,
            @ForAll("text") String newText,
            @ForAll boolean crlf) {
        String file = text + "\n";
        String end = crlf ? "\r\n" : "\n";
        assertThat(replaceAll(file.replace("\n", end), oldText, newText))
                .isEqualTo(file.replace(oldText, newText).replace("\n", end));
    }

    private static String edited(String content, String oldText, String newText) {
        return new String(apply(content.getBytes(UTF_8), oldText, newText), UTF_8);
    }

    private static String replaceAll(String content, String oldText, String newText) {
        return new String(apply(content.getBytes(UTF_8), oldText, newText, true), UTF_8);
    }

    private static byte[] apply(byte[] content, String oldText, String newText) {
        return apply(content, oldText, newText, false);
    }

    private static byte[] apply(byte[] content, String oldText, String newText, boolean all) {
        var edit = new TextEdit(new EditRequest("f", oldText, newText, all, Optional.empty()));
        for (byte next : content) {
            edit.write(next);
        }
        var splices = new ArrayList<TextEdit.Splice>();
        assertThat(edit.finish(splices::add)).isEqualTo(splices.size());
        var edited = new ByteArrayOutputStream();
        int copied = 0;
        for (TextEdit.Splice splice : splices) {
            edited.write(content, copied, splice.offset() - copied);
            edited.writeBytes(splice.bytes());
            copied = splice.offset() + splice.length();
        }
        edited.write(content, copied, content.length - copied);
        return edited.toByteArray();
    }
}
