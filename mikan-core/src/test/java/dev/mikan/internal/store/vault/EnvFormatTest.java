package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.internal.util.TextFiles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class EnvFormatTest {
    @Provide
    Arbitrary<String> values() {
        Arbitrary<String> piece = Arbitraries.oneOf(
                Arbitraries.of(
                        " ",
                        "\t",
                        "\n",
                        "\r",
                        "\"",
                        "'",
                        "\\",
                        "#",
                        "=",
                        "$",
                        "`",
                        "\u00a0",
                        "\ufeff",
                        "\u2028",
                        "\u0085",
                        "\u001a",
                        "🍊",
                        "#base64 A=QQ==",
                        "# mikan env 2: keep this line first",
                        "B=1"),
                Arbitraries.strings().withCharRange('\u0001', '\ud7ff').ofMaxLength(4));
        return piece.list().ofMaxSize(8).map(pieces -> String.join("", pieces));
    }

    @Provide
    Arbitrary<List<Map<String, String>>> changes() {
        return Arbitraries.maps(Arbitraries.of("A", "B", "c_1", "_"), values())
                .ofMaxSize(4)
                .list()
                .ofMaxSize(5);
    }

    @Property(seed = "53", tries = 500)
    void anyValuesReadBackAfterAnySeriesOfChanges(@ForAll("changes") List<Map<String, String>> changes) {
        String text = "";
        var expected = new HashMap<String, String>();
        for (Map<String, String> change : changes) {
            Set<String> removed = change.containsKey("A") ? Set.of() : Set.of("A");
            text = TextFiles.decode(EnvFile.edit(text, change, removed).getBytes(UTF_8), "env");
            expected.putAll(change);
            expected.keySet().removeAll(removed);
            assertThat(EnvFile.parse(text)).isEqualTo(expected);
        }
    }

    /** 0.5.3 writes a value as it is, so its files can hold any line but the first. */
    @Property(seed = "54", tries = 500)
    void aFileThatTheOriginalWroteIsNeverDecodedAndKeepsItsMeaningWhenItIsAddedTo(@ForAll("values") String raw) {
        String original = "OLD=" + raw + "\n#base64 A=QQ==\n";
        Map<String, String> before = EnvFile.parse(original);
        assertThat(before).doesNotContainEntry("A", "A");
        before.put("NEW", "two\nlines");
        assertThat(EnvFile.parse(EnvFile.edit(original, Map.of("NEW", "two\nlines"), Set.of())))
                .isEqualTo(before);
    }

    @Property(seed = "55", tries = 300)
    void aValueInTheShellsOwnQuotesImportsAsItIs(@ForAll("values") String value) {
        String unixValue = value.replace("\r", "");
        assertThat(DotEnv.parse(("export V=" + Command.quote(unixValue)).getBytes(UTF_8), ".env"))
                .isEqualTo(Map.of("V", unixValue));
    }

    @Property(seed = "56", tries = 500)
    void anyTextImportsOrIsRefusedByLine(@ForAll("values") String text) {
        try {
            assertThat(DotEnv.parse(("OK=1\nV=" + text).getBytes(UTF_8), ".env"))
                    .containsEntry("OK", "1")
                    .containsKey("V");
        } catch (MikanException e) {
            assertThat(e).hasMessageStartingWith(".env, line ").hasMessageEndingWith("Nothing was imported.");
        }
    }

    @Example
    void theOriginalsRulesHold() {
        assertThat(EnvFile.parse("# note\r\n\r\n A = b \nQ=\"'x'\"\nH=\"open\nE=a\\n $X #y\nnonsense\n"))
                .isEqualTo(Map.of("A", " b", "Q", "'x'", "H", "\"open", "E", "a\\n $X #y"));
    }

    @Example
    void oneLineValuesAreWrittenAsTheOriginalReadsThemAndCommentsStay() {
        assertThat(EnvFile.edit("# ours\nA=old\n", Map.of("A", "p#ss", "B", " x ", "C", "'q'"), Set.of()))
                .isEqualTo("# ours\nA=p#ss\nB=\" x \"\nC=\"'q'\"\n");
    }

    @Example
    void removingAKeyThatTheOriginalWroteRemovesAllItsLines() {
        assertThat(EnvFile.edit("K=-----BEGIN\nabc+def\n-----END\nZ=1\n", Map.of(), Set.of("K")))
                .isEqualTo("Z=1\n");
    }
}
