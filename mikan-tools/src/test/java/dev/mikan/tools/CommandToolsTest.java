package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tools {@code bash} and {@code job}. */
class CommandToolsTest extends ToolsFixture {
    @Test
    void bashGivesBothStreamsAndSaysHowItEnded() throws IOException {
        assertThat(ok("bash", "command", "echo hi")).isEqualTo("hi\n");
        assertThat(ok("bash", "command", "true")).isEqualTo("[No output. Exit code 0.]");
        assertThat(failed("bash", "command", "printf oops >&2; exit 3")).isEqualTo("oops\n[Exit code 3.]");
        assertThat(failed("bash", "command", "sleep 300", "timeout", "0.2"))
                .contains("Timed out after 0.2 s", "background");
    }

    @Test
    void aSecretOrACharacterStaysWholeWhenItArrivesInPiecesOnEitherStream() throws IOException {
        String text = ok(
                "bash",
                "command",
                "printf hunter2-; sleep 0.1; printf 'secret-value.\\342' >&2; sleep 0.1; printf '\\202\\254'");

        assertThat(text).contains("€", mask(SECRET)).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "seq 2001",
                "seq 100000",
                "yes 橘子🍊 | tr -d '\\n' | head -c 60000",
                "head -c 30000 /dev/zero | tr '\\0' '\\377'"
            })
    void longOutputIsCutToItsEndsAndSavedWholeInAPrivateFile(String command) throws IOException {
        String text = ok("bash", "command", "echo first; " + command + "; echo; echo last");

        assertThat(text).startsWith("first\n").endsWith("\nlast\n");
        assertThat(text.getBytes(UTF_8).length).isBetween(5000, 50_000);
        assertThat(text.lines().count()).isLessThanOrEqualTo(2000);
        Path saved = Path.of(text.replaceFirst("(?s).*All of it is in (\\S+) .*", "$1"));
        try {
            assertThat(Files.readAllBytes(saved))
                    .isEqualTo(sandbox.run("echo first; " + command + "; echo; echo last")
                            .stdoutBytes());
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(saved)))
                    .isEqualTo("rw-------");
            assertThat(text.contains("\ufffd")).isEqualTo(command.contains("377"));
        } finally {
            Files.delete(saved);
        }
    }

    @Test
    void aSecretThatTwoReadsOfAJobWouldSplitIsStillMasked() throws IOException {
        String id = ok(
                        "bash",
                        "background",
                        true,
                        "command",
                        "printf 'key hunter2-'; until [ -e go ]; do sleep 0.02; done; echo secret-value")
                .replaceFirst("Started job (\\S+)\\. .*", "$1");
        await().atMost(Duration.ofMinutes(1))
                .until(() -> ok("job", "action", "status", "id", id).contains("12 bytes"));

        assertThat(ok("job", "action", "output", "id", id))
                .startsWith("key \n")
                .contains("is running", "pass offset 4.");
        Files.createFile(workspace.resolve("go"));
        await().atMost(Duration.ofMinutes(1))
                .until(() -> ok("job", "action", "list").contains(id + " exited with code 0"));
        assertThat(ok("job", "action", "output", "id", id, "offset", 4)).startsWith(mask(SECRET) + "\n[Job");
    }
}
