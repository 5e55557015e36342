package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The file tools keep what a model cannot see: line ends, encodings and control characters. */
class FileEncodingsTest extends FilesFixture {
    @Test
    void aCrlfFileKeepsItsLineEnds() {
        put("dos", "a\r\nb\r\n");

        edit("dos", "a", "a\nnew");
        assertThat(stored("dos")).isEqualTo("a\r\nnew\r\nb\r\n");
        assertThat(write("dos", "a\r\nb\nc\n")).contains("Wrote 9 bytes", "CRLF line ends were kept");
        assertThat(stored("dos")).isEqualTo("a\r\nb\r\nc\r\n");
    }

    @Test
    void anyOtherFileGetsTheLineEndsThatAreGiven() {
        write("given", "a\r\nb\n");
        assertThat(stored("given")).isEqualTo("a\r\nb\n");
        assertThat(write("given", "a\nb\n")).contains("now has only LF");
        assertThat(write("given", "a\r\n")).isEqualTo("Wrote 3 bytes to given.");
        assertThat(stored("given")).isEqualTo("a\r\n");
    }

    @Test
    void aByteOrderMarkIsKeptOnce() {
        put("marked", "\ufeffa\n");

        assertThat(write("marked", "b\n")).contains("byte order mark");
        write("marked", read("marked"));
        edit("marked", "b", "c");

        assertThat(stored("marked")).isEqualTo("\ufeffc\n");
    }

    @Test
    void aFileThatIsNotUtf8IsSaidToBeAndNeverGetsASecondEncoding() {
        put("latin", "name\ncafé;2".getBytes(ISO_8859_1));

        assertThat(read("latin")).startsWith("name\ncaf\ufffd;2\n[This file is not UTF-8 (see line 2)");
        assertThat(refusedEdit("latin", "2", "2€")).contains("not UTF-8", "iconv");
        assertThat(refusedEdit("latin", "caf\ufffd;2", "caf\ufffd;3")).contains("not UTF-8", "leave it out");
        assertThat(refusedWrite("latin", "name\ncaf\ufffd;3")).contains("not UTF-8", "would be lost");
        edit("latin", ";2", ";3");
        edit("latin", "café", "thé");
        assertThat(bytes("latin")).asString(ISO_8859_1).isEqualTo("name\nthé;3");

        assertThat(write("latin", "2€")).contains("was not UTF-8, and now is");
        assertThat(stored("latin")).isEqualTo("2€");
    }

    @Test
    void aReplacementCharacterThatIsInTheFileIsText() {
        put("replaced", "a\ufffd");

        write("replaced", read("replaced") + "b");
        edit("replaced", "\ufffdb", "\ufffdc");

        assertThat(stored("replaced")).isEqualTo("a\ufffdc");
    }

    @Test
    void utf16IsRefusedWithTheWayToConvertIt() {
        put("wide", "a=1\n".getBytes(UTF_16));

        assertThat(failed("read", "path", "wide")).contains("UTF-16", "iconv");
        assertThat(refusedEdit("wide", "a=1", "a=2")).contains("UTF-16", "iconv");
        assertThat(bytes("wide")).isEqualTo("a=1\n".getBytes(UTF_16));
    }

    @Test
    void controlCharactersAreShownAsSymbolsAndTurnedBack() {
        String content = "x".repeat(1024) + "\n\033[1mbold\007\f\177\0\u0085\rend\t1\n";
        put("controls", content);

        String shown = read("controls");
        assertThat(shown).contains("\n␛[1mbold␇␌␡␀<U+0085>␍end\t1\n[Control characters are shown as symbols");
        assertThat(refusedWrite("controls", shown)).contains("note", "Leave it out");
        assertThat(write(
                        "controls",
                        shown.substring(0, shown.lastIndexOf('\n') + 1).replace("\t1", "\t2")))
                .contains("control characters");
        edit("controls", "␛[1mbold␇", "␛[2mdim␇");

        assertThat(stored("controls")).isEqualTo(content.replace("\t1", "\t2").replace("1mbold", "2mdim"));
    }

    @Test
    void aSymbolIsTextUnlessTheFileHasItsControlCharacter() {
        assertThat(write("symbols", "␛ is escape")).contains("␛ was stored as text");
        assertThat(edit("symbols", "␛ is", "␛ means")).doesNotContain("as text");
        assertThat(stored("symbols")).isEqualTo("␛ means escape");

        put("symbols", "␛ is \033.");
        assertThat(refusedWrite("symbols", "␛ is ␛!")).contains("two meanings");
        edit("symbols", "is ␛", "means ␛");
        assertThat(stored("symbols")).isEqualTo("␛ means \033.");
    }

    @Test
    void aSymbolThatMayComeFromAnotherFileIsStoredWithAWarning() {
        assertThat(write("copy", "caf\ufffd")).contains("\ufffd was stored as text", "bash");
        assertThat(edit("copy", "caf", "␌caf")).contains("␌ was stored as text");
    }

    @Test
    void aPageOfSymbolsStaysWithinTheLimit() {
        put("bells", ("\007".repeat(99) + "\n").repeat(1000));

        assertThat(read("bells").getBytes(UTF_8)).hasSizeBetween(40_000, 50_000);
    }

    @Test
    void onePageIsNotWrittenBackOverTheWholeFile() {
        put("paged", "line\n".repeat(3000));

        assertThat(refusedWrite("paged", read("paged"))).contains("only a part", "use edit");

        assertThat(bytes("paged")).hasSize(15_000);
    }

    @Test
    void aHugeOrBinaryFileCanBeReplaced() {
        put("huge", new byte[20 << 20]);
        put("binary", new byte[] {0, -1, '\r', '\n'});

        assertThat(write("huge", "a\n")).isEqualTo("Wrote 2 bytes to huge.");
        assertThat(write("binary", "a\n")).isEqualTo("Wrote 2 bytes to binary.");
    }
}
