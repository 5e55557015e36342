package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tool {@code bash}. */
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
    void theShellIsBashAndTheDescriptionSaysSo() {
        assertThat(ok("bash", "command", """
                false &>log; echo $?
                mkdir -p t/{a,b}; ls t
                [[ -f log ]] && echo there
                echo v=sourced >vars; source vars; echo $v
                set -o pipefail; false | true; echo $?
                """)).isEqualTo("1\na\nb\nthere\nsourced\n1\n");
        awaitDescription("The shell is bash.");
    }

    @Test
    void theOperatorsShellIsUsedAndNamed() {
        try {
            setShell("sh");
            assertThat(ok("bash", "command", "echo $0")).isEqualTo("sh\n");
            awaitDescription("The shell is sh, not bash.");

            setShell("nosuchsh");
            assertThat(failed("bash", "command", "echo ran"))
                    .contains("sandbox.shell")
                    .doesNotContain("ran\n");
            awaitDescription("nosuchsh, which is not installed");
        } finally {
            setShell("auto");
        }
    }

    @Test
    void theTwoStreamsArriveInOrder() {
        for (int i = 0; i < 20; i++) {
            assertThat(ok("bash", "command", "echo 1; echo 2 >&2; echo 3; echo 4 >&2"))
                    .isEqualTo("1\n2\n3\n4\n");
        }
    }

    @Test
    void cwdIsRelativeAbsoluteOrUnderTheHomeAndAMissingOneRunsNothing() throws IOException {
        Path directory = Files.createDirectory(workspace.resolve("a dir")).toRealPath();

        assertThat(ok("bash", "command", "pwd -P", "cwd", "a dir")).isEqualTo(directory + "\n");
        assertThat(ok("bash", "command", "pwd -P", "workdir", directory.toString()))
                .isEqualTo(directory + "\n");
        assertThat(ok("bash", "command", "pwd", "cwd", "~")).isEqualTo(ok("bash", "command", "cd; pwd"));
        assertThat(failed("bash", "command", "touch ran", "cwd", "absent")).contains("working directory", "absent");
        assertThat(workspace.resolve("ran")).doesNotExist();
    }

    @Test
    void ofThousandsOfColouredRedrawsTheLastFrameIsLeft() {
        assertThat(ok("bash", "command", "for i in {1..3000}; do printf '\\r\\e[32m%s of 3000\\e[0m' $i; done"))
                .isEqualTo("3000 of 3000");
    }

    @Test
    void bytesThatAreNoTextAreShownAsSymbolsAndExplained() {
        assertThat(ok("bash", "command", "printf 'a\\0b\\a\\351\\n'"))
                .startsWith("a␀b\ufffd\n[")
                .contains("NUL byte", "not UTF-8", "od -c");
    }

    @Test
    void outputThatWouldBeABlankReplyGetsANote() {
        assertThat(ok("bash", "command", "echo")).isEqualTo("\n[Only white space.]");
        assertThat(ok("bash", "command", "printf ' \\t\\302\\240'")).endsWith("[Only white space.]");
        assertThat(ok("bash", "command", "printf '\\e[0m\\r'")).isEqualTo("[No output. Exit code 0.]");
    }

    @Test
    void aTimeoutThatIsTooLongIsTheLongestThereIs() {
        assertThat(ok("bash", "command", "echo hi", "timeout", 1e15)).isEqualTo("hi\n");
    }

    @Test
    void aWarmCallAsksTheSandboxForNothingButItsCommand() {
        awaitDescription("The shell is bash.");
        Queue<String> asked = new ConcurrentLinkedQueue<>();
        var watched = (Sandbox) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Sandbox.class}, (self, method, values) -> {
                    asked.add(method.getName());
                    return method.invoke(sandbox, values);
                });

        for (String command : List.of("echo hi", "[[ -d . ]] &>/dev/null", "exit 3", "if")) {
            assertThat(AgentTools.of(watched)
                            .call("bash", Map.of("command", command))
                            .text())
                    .doesNotContain("no bash");
        }

        // The others are answered on the host.
        asked.removeAll(List.of("id", "config", "vault"));
        assertThat(asked).containsExactly("start", "start", "start", "start");
    }

    private void setShell(String shell) {
        PrivateFiles.write(
                state.resolve("settings.json"), ("{\"sandbox\": {\"shell\": \"" + shell + "\"}}").getBytes(UTF_8));
    }

    /** A sandbox that is slow to answer gets the general description at first. */
    private void awaitDescription(String words) {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(
                                AgentTools.of(sandbox).definitions().getFirst().description())
                        .contains(words));
    }
}
