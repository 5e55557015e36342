package dev.mikan.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TextTest {
    private static final String OVERRIDE = Character.toString(0x202e);

    @Test
    void namesThatDifferOnlyInUnprintableCharactersAreQuotedDifferently() {
        assertThat(Stream.of("a b", "a\nb", "a\u2028b", "a" + OVERRIDE + "b", "a\\u202eb", "a\u200bb")
                        .map(Text::quoted))
                .containsExactly(
                        "'a b'", "'a\\u000ab'", "'a\\u2028b'", "'a\\u202eb'", "'a\\u005cu202eb'", "'a\\u200bb'");
    }

    @Test
    void aQuotedMessageLosesItsFullStopAndKeepsAnEllipsis() {
        assertThat(Text.clause(new IllegalStateException("It was reset.\n"))).isEqualTo("It was reset");
        assertThat(Text.clause("no route to 10.0.0.1")).isEqualTo("no route to 10.0.0.1");
        assertThat(Text.clause("it was cut...")).isEqualTo("it was cut...");
    }

    @Test
    void ordinaryNamesStayAsTheyAre() {
        assertThat(Stream.of("蜜柑", "שלום", "a\\b", "👩\u200d💻"))
                .allSatisfy(name -> assertThat(Text.quoted(name)).isEqualTo("'" + name + "'"));
    }

    @Test
    void aMessageBecomesOneLineAndANameInItIsEscapedOnlyOnce() {
        assertThat(Text.line("no\r\nsuch " + OVERRIDE + " " + Text.quoted(OVERRIDE) + "\n"))
                .isEqualTo("no such \\u202e '\\u202e'");
    }
}
