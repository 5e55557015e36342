package dev.mikan.internal.runtime.chat;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ChatMessage;
import dev.mikan.ConversationId;
import dev.mikan.Vaults;
import dev.mikan.internal.store.vault.TestVaults;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoginCommandTest {
    private static final ConversationId ID = new ConversationId("D1");

    private final List<String> issued = new ArrayList<>();
    private Vaults vaults;
    private LoginCommand command;

    @BeforeEach
    void open(@TempDir Path state) {
        vaults = TestVaults.open(state, event -> {});
        command = new LoginCommand(
                vaults,
                vault -> {
                    issued.add(vault.name());
                    return URI.create("https://mikan.test/login/1");
                },
                hosts -> List.of());
    }

    private String send(String words, boolean isPrivate, boolean isAdmin) {
        List<String> arguments = words.isEmpty() ? List.of() : List.of(words.split(" "));
        return command.handle(ID, arguments, new ChatMessage("/login " + words, isPrivate, isAdmin));
    }

    private String admin(String words) {
        return send(words, true, true);
    }

    @Test
    void anyoneGetsALinkInPrivateAndNobodyInAGroup() {
        assertThat(send("", false, true)).contains("private chat");
        assertThat(send("shared create team", false, true)).contains("private chat");
        assertThat(issued).isEmpty();
        assertThat(send("", true, false)).contains("vault d1").endsWith("\nhttps://mikan.test/login/1");
        assertThat(issued).containsExactly("d1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"shared list", "shared create new", "shared update team", "shared delete team", "copy team"})
    void sharedProfilesAreForAdministrators(String words) {
        vaults.shared("team").putEnv("A", "1");
        assertThat(send(words, true, false)).startsWith("Only an administrator");
        assertThat(issued).isEmpty();
        assertThat(vaults.sharedNames()).containsExactly("team");
        assertThat(vaults.conversation("D1").envNames()).isEmpty();
    }

    @Test
    void anAdministratorManagesAProfileInAnyLetterCase() {
        assertThat(admin("shared list")).startsWith("There are no shared profiles");
        assertThat(admin("shared update team")).contains("no shared profile 'team'");
        assertThat(admin("Shared CREATE team")).startsWith("Created").contains("https://");
        assertThat(admin("shared create TEAM")).contains("already exists").doesNotContain("https://");
        assertThat(admin("shared update Team")).contains("vault shared/team", "https://");
        assertThat(issued).containsExactly("shared/team", "shared/team");
        vaults.shared("team").putEnv("TOKEN", "secret");
        assertThat(admin("copy TEAM")).endsWith(": TOKEN");
        assertThat(admin("shared list")).isEqualTo("Shared profiles: team");
        assertThat(admin("shared delete team")).startsWith("Deleted");
        assertThat(vaults.sharedNames()).isEmpty();
        assertThat(vaults.conversation("D1").envNames()).containsExactly("TOKEN");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ghp_secret", "shared", "copy", "shared create", "shared create a b", "shared rename a"})
    void otherWordsGetTheUsageAndAreNotRepeated(String words) {
        assertThat(admin(words)).contains("/login copy NAME").doesNotContain("ghp_secret");
    }

    @Test
    void withNoPageItSaysSoAndCreatesNothing() {
        command = new LoginCommand(vaults, null, hosts -> List.of());
        assertThat(List.of(admin(""), admin("shared create team")))
                .allMatch(reply -> reply.startsWith("No login page"));
        assertThat(vaults.sharedNames()).isEmpty();
    }
}
