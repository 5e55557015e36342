package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.wire.WireJson;
import dev.mikan.testing.Program;
import org.junit.jupiter.api.Test;

class UnprintableNamesTest extends WithMikan {
    private static final String NAME = "a" + Character.toString(0x202e) + "b\u2028c";
    private static final String ESCAPED = "a\\u202eb\\u2028c";

    @Test
    void anIdIsEscapedInTheListingAndKeepsItsMeaningInJson() {
        mikan.run("exec", "--conversation=" + NAME, "demo", "--", "true").orThrow();

        assertThat(mikan.run("ls", "demo").stdout()).contains(ESCAPED).matches("[ -~\n]*");
        String json = mikan.run("ls", "--json", "demo").stdout();
        assertThat(json).contains(ESCAPED);
        assertThat(WireJson.MAPPER.readTree(json).at("/0/id").asString()).isEqualTo(NAME);
    }

    @Test
    void aVaultFilesNameIsEscapedInMessagesAndInTheListing() {
        Program stored = mikan.feed("x", "vault", "put", "-", "--name", NAME);

        assertThat(stored.stderr()).contains("Stored " + ESCAPED, "~/" + ESCAPED);
        assertThat(mikan.run("vault", "list").stdout()).isEqualTo(ESCAPED + " -> ~/" + ESCAPED + "\n");
    }
}
