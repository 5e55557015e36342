package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.SecretMask;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class ValueMaskTest {
    private static final SecretMask MASK = new ValueMask(
            Map.of("A", "abababab", "B", "ababababcc", "C", "ccabccab", "SHORT", "1234567", "U", "蜜柑蜜柑蜜柑蜜柑\n"),
            Map.of());

    @Example
    void valuesOfEightCharactersOrMoreAreReplacedByTheirNames() {
        assertThat(MASK.apply("x abababab 1234567 蜜柑蜜柑蜜柑蜜柑 abab")).isEqualTo("x [masked A] 1234567 [masked U] abab");
    }

    @Example
    void valuesThatOverlapLeaveNoPartShowing() {
        assertThat(MASK.apply("<ababababcc> <ababababccabccab> <abababababab>"))
                .isEqualTo("<[masked B]> <[masked B]> <[masked A]>");
    }

    @Example
    void aStreamHoldsBackOnlyWhatMayBeginAValue() throws IOException {
        var shown = new ByteArrayOutputStream();
        try (OutputStream out = MASK.wrap(shown)) {
            out.write("ready> aba".getBytes(UTF_8));
            assertThat(shown.toString(UTF_8)).isEqualTo("ready> ");
        }
        assertThat(shown.toString(UTF_8)).isEqualTo("ready> aba");
    }

    @Example
    void whatIsHeldIsCountedInTheBytesThatWereWritten() throws IOException {
        var mask = new ValueMask(Map.of("URL", "db://me:password1@host/d", "A_LONG_NAME", "password1"), Map.of());
        assertThat(held(mask, "at db://me:password1@h")).isEqualTo("db://me:password1@h".length());
        assertThat(held(mask, "at db://me:password1@host/d")).isZero();
        assertThat(held(new ValueMask(Map.of(), Map.of()), "at db")).isZero();
    }

    @Example
    void aListenerHearsWhereEachLabelStandsAndForWhat() throws IOException {
        var heard = new ArrayList<String>();
        try (OutputStream out = MASK.wrap(
                OutputStream.nullOutputStream(),
                (label, start, end, value) ->
                        heard.add(label + " " + start + "-" + end + " " + value.orElse("several")))) {
            out.write("<ababababcc> <abababababab>".getBytes(UTF_8));
        }
        assertThat(heard).containsExactly("[masked B] 1-11 ababababcc", "[masked A] 14-26 several");
        assertThat(MASK.labels()).containsExactlyInAnyOrder("[masked A]", "[masked B]", "[masked C]", "[masked U]");
    }

    private static int held(SecretMask mask, String output) throws IOException {
        try (SecretMask.Masking out = mask.wrap(OutputStream.nullOutputStream())) {
            out.write(output.getBytes(UTF_8));
            return out.held();
        }
    }

    @Provide
    Arbitrary<String> output() {
        return Arbitraries.of("ab", "abab", "cc", "ccab", "a", " ", "蜜柑蜜柑")
                .list()
                .ofMaxSize(30)
                .map(parts -> String.join("", parts));
    }

    @Property(seed = "57", tries = 500)
    void howOutputIsSplitMakesNoDifference(@ForAll("output") String text, @ForAll @IntRange(min = 1, max = 9) int size)
            throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        var shown = new ByteArrayOutputStream();
        try (OutputStream out = MASK.wrap(shown)) {
            for (int at = 0; at < bytes.length; at += size) {
                out.write(bytes, at, Math.min(size, bytes.length - at));
            }
        }
        assertThat(shown.toString(UTF_8))
                .isEqualTo(MASK.apply(text))
                .doesNotContain("abababab", "ccabccab", "蜜柑蜜柑蜜柑蜜柑");
    }
}
