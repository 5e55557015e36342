package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandboxes;
import dev.mikan.Vaults;
import dev.mikan.internal.store.vault.VaultStore;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class VaultCommandTest extends WithMikan {
    @Test
    void setStoresStdinLessOneNewlineAndListShowsOnlyNames() {
        Program set = mikan.feed(" two\nlines \n\n", "vault", "set", "KEY", "--conversation=D123");

        assertThat(set.stdout()).isEmpty();
        assertThat(set.stderr()).isEqualTo("mikan: Stored KEY in the vault d123.\n");
        assertThat(stored("D123")).isEqualTo(Map.of("KEY", " two\nlines \n"));
        assertThat(mikan.run("vault", "--conversation=D123", "list").orThrow()).isEqualTo("KEY");

        mikan.run("--conversation=D123", "vault", "unset", "KEY").orThrow();
        assertThat(stored("D123")).isEmpty();
        Program again = mikan.run("vault", "unset", "KEY", "--conversation=D123");
        assertThat(again.exitCode()).isEqualTo(1);
        assertThat(again.stderr()).contains("has no variable KEY");
    }

    @Test
    void storingForOneConversationOfASharedContainerWarnsThatAllGetIt() {
        Program set = mikan.feed("x", "vault", "set", "KEY", "--conversation=D1", "--sandbox=container:tools");

        assertThat(set.stderr()).contains("share one vault", "Stored KEY in the vault container-tools");
    }

    @Test
    void inputThatIsNoValueLeavesTheOldOne() {
        vaults().conversation("default").putEnv("KEY", "old");

        assertThat(mikan.run("vault", "set", "KEY").stderr()).contains("nothing on stdin");
        assertThat(mikan.feed(new byte[] {-1, -2}, "vault", "set", "KEY").stderr())
                .contains("not UTF-8");
        Program large = mikan.feed("x".repeat(1 << 20), "vault", "set", "KEY");
        assertThat(large.stderr()).contains("128,000").hasLineCount(1);
        assertThat(large.exitCode()).isEqualTo(1);
        assertThat(stored("default")).isEqualTo(Map.of("KEY", "old"));
    }

    @Test
    void thePromptShowsNothingOfAPastedValueEvenWithStdoutRedirected() {
        try (var terminal = new Tmux(mikan, directory, "\"$@\" >/dev/null", List.of("vault", "set", "KEY"))) {
            terminal.awaitEnd("Value of KEY (not shown):");
            terminal.paste("hunter2 \\n !! 'é\nhunter3");
            terminal.press("Enter");
            terminal.awaitEnd("ended with 0");

            assertThat(terminal.screen()).doesNotContain("hunter");
            assertThat(stored("default")).isEqualTo(Map.of("KEY", "hunter2 \\n !! 'é\nhunter3"));
        }
    }

    @Test
    void ctrlCAtThePromptStoresNothing() {
        try (var terminal = new Tmux(mikan, directory, "vault", "set", "KEY")) {
            terminal.awaitEnd("(not shown):");
            terminal.type("half");
            terminal.press("C-c");
            terminal.awaitEnd("Nothing was stored.\nended with 130");

            assertThat(stored("default")).isEmpty();
        }
    }

    @Test
    void importTakesAWholeFileOrNamesTheBrokenLine() throws IOException {
        Files.writeString(directory.resolve("bad.env"), "A=1\nhunter2\n");

        Program bad = mikan.run("vault", "import", "bad.env");
        assertThat(bad.exitCode()).isEqualTo(1);
        assertThat(bad.stderr()).contains("bad.env", "2").doesNotContain("hunter2");
        assertThat(stored("default")).isEmpty();
        assertThat(mikan.run("vault", "import", "missing.env").stderr()).contains("missing.env does not exist");

        mikan.feed("export A=1\r\nB=\"two words\"\r\n", "vault", "import", "-").orThrow();
        assertThat(stored("default")).isEqualTo(Map.of("A", "1", "B", "two words"));
    }

    @Test
    void aSharedProfileHoldsAFileWithItsTarget() throws IOException {
        Files.writeString(directory.resolve("home/id_key"), "private");

        mikan.run("vault", "put", "home/id_key", "--target", "~/.ssh/id_key", "--shared", "team")
                .orThrow();

        assertThat(mikan.stateDirectory().resolve("vaults/shared/team/id_key")).hasContent("private");
        assertThat(mikan.run("vault", "--shared=team", "list", "--json").orThrow())
                .isEqualTo("""
                        {"vault":"shared/team","env":[],"files":[{"name":"id_key","target":"~/.ssh/id_key"}],"hosts":{}}""");
        assertThat(mikan.run("vault", "profiles").orThrow()).isEqualTo("team");
        assertThat(mikan.run("vault", "list", "--shared=taem").stderr()).contains("no shared profile 'taem'");
        mikan.run("vault", "rm", "id_key", "--shared=team").orThrow();
        assertThat(vaults().shared("team").files()).isEmpty();
    }

    private Vaults vaults() {
        return Sandboxes.builder().stateDirectory(mikan.stateDirectory()).openVaults();
    }

    private Map<String, String> stored(String conversation) {
        return ((VaultStore) vaults())
                .byKey(vaults().conversation(conversation).name())
                .snapshot()
                .variables();
    }
}
