package dev.mikan.internal.runtime.chat;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ChatMessage;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChatCommandsTest {
    @TempDir
    Path state;

    @ParameterizedTest
    @ValueSource(strings = {"/login@bot shared list", "/login shared list @bot", "/PI-LOGIN shared  List@my.bot"})
    void theBotsNameMayStandAfterTheCommandOrAtTheEnd(String text) {
        assertThat(reply(text)).get().asString().startsWith("There are no shared profiles");
    }

    @Test
    void aLongSecretThatIsPastedAfterLoginIsAnsweredAndNotPassedOn() {
        assertThat(reply("/login " + "hunter2\n".repeat(500)))
                .get()
                .asString()
                .contains("Do not paste secrets")
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/logins", "/login/run.sh", "/sandbox@bot/x", "see /login"})
    void whatOnlyBeginsLikeACommandIsNone(String text) {
        assertThat(reply(text)).isEmpty();
    }

    private Optional<String> reply(String text) {
        try (Sandboxes sandboxes =
                Sandboxes.builder().stateDirectory(state.resolve("state")).open()) {
            return sandboxes.conversation("D1").chat(new ChatMessage(text, true, true));
        }
    }
}
