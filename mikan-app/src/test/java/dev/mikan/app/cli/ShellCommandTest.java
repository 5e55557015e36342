package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code mikan shell} in a real terminal. */
class ShellCommandTest extends WithMikan {
    /** Runs mikan with its process id in a file, and records the terminal's settings, one of them unusual, around it. */
    private static final String AROUND = """
            stty erase ^H; stty -g >before; echo earlier output
            sh -c 'echo $$ >mikan.pid; exec "$@"' sh "$@"
            code=$?; stty -g >after; (exit $code)""";

    /** Changes what a full-screen program changes, and then reads nothing. */
    private static final String FULL_SCREEN = """
            echo $$ >program.pid; stty raw -echo; printf 'plain output'
            printf '\\033[?1049h\\033[?25l\\033[?1002;1006h\\033[?2004h\\033[?1h\\033=\\033[?7l\\033[3;9r\\033[4h'
            printf '\\033[41;1mFULL SCREEN\\033(0\\033]0;unfinished'
            exec sleep 300""";

    private static final String MODES = "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}"
            + "#{mouse_sgr_flag} keys=#{keypad_cursor_flag}#{keypad_flag} wrap=#{wrap_flag} insert=#{insert_flag}"
            + " top=#{scroll_region_upper}";

    @Test
    void inABusyboxSandboxViFollowsAResizeAndALostSandboxLeavesTheTerminalSane() throws IOException {
        DockerRig engine = DockerRig.docker();
        String id = "shell" + Hex.random(4);
        mikan.env(engine.environment());

        try (Tmux terminal = shell("--sandbox=image:" + engine.busybox(), "--conversation=" + id, "demo")) {
            terminal.awaitScreen(screen -> assertThat(screen).containsPattern("[$#]$"));
            terminal.enter("stty size; vi notes");
            terminal.awaitScreen(screen -> assertThat(emptyRowsOfVi(screen)).isEqualTo(48));
            terminal.type("ifrom vi");
            terminal.awaitScreen(screen -> assertThat(screen).startsWith("from vi"));

            terminal.resize(120, 60);
            terminal.awaitScreen(screen -> assertThat(emptyRowsOfVi(screen)).isEqualTo(58));
            terminal.press("Escape");
            terminal.awaitScreen(screen -> assertThat(screen).contains("\n- notes"));
            terminal.enter(":wq");
            terminal.awaitScreen(
                    screen -> assertThat(screen).contains("\n50 200\n").containsPattern("[$#]$"));
            assertThat(directory.resolve("demo/" + id + "/notes")).hasContent("from vi");

            terminal.enter("stty size; vi notes");
            terminal.awaitScreen(screen -> assertThat(screen).startsWith("from vi"));
            engine.cli("kill", "mikan-sandbox-" + id);

            assertThat(awaitSane(terminal, 125)).contains("\n60 120\nmikan: The command was lost");
        } finally {
            engine.tryCli("rm", "--force", "mikan-sandbox-" + id);
            engine.tryCli("network", "rm", "mikan-sandbox-net-" + id);
        }
    }

    @Test
    void aProgramGetsItsOptionsAndCtrlCAndItsOutputAndCodeStay() throws IOException {
        Files.createDirectories(directory.resolve("demo/deep"));
        mikan.env("MINE", "蜜柑");
        String script = "trap 'printf \"\\033[32m caught\\n\"; exit 7' INT; read -r name; "
                + "echo \"$name $1 $MINE $TERM ${PWD##*/}\"; while :; do sleep 0.1; done";
        var arguments = List.of(
                "shell", "--cwd=deep", "-e", "MINE", "demo", "--", "sh", "-c", "echo name:; " + script, "sh", "a  b");

        try (var terminal = new Tmux(mikan, directory, "export TERM=vt220; " + AROUND, arguments)) {
            terminal.awaitEnd("name:");
            terminal.enter("é");
            terminal.awaitEnd(" deep");
            terminal.press("C-c");

            assertThat(awaitSane(terminal, 7))
                    .isEqualTo("earlier output\nname:\né\né a  b 蜜柑 vt220 deep\n^C caught\nended with 7");
        }
    }

    @Test
    void aFullScreenProgramThatIsKilledLeavesTheTerminalSane() throws IOException {
        try (Tmux terminal = fullScreen()) {
            signal("KILL", "demo/program.pid");

            assertThat(awaitSane(terminal, 137)).isEqualTo("earlier output\nplain outputended with 137");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TERM", "HUP"})
    void aSignalEndsTheProgramAndLeavesTheTerminalSane(String name) throws IOException {
        try (Tmux terminal = fullScreen()) {
            signal(name, "mikan.pid");

            assertCancelled(terminal);
        }
    }

    @Test
    void theQuitKeysEndASessionWhoseProgramTakesNoInput() throws IOException {
        try (Tmux terminal = fullScreen()) {
            for (int i = 0; i < 40; i++) {
                terminal.paste("x".repeat(10_000));
            }
            terminal.press("C-]", "C-]", "C-]");

            terminal.awaitEnd("ended with 130");
            awaitGone("demo/program.pid");
            assertThat(awaitSane(terminal, 130)).startsWith("earlier output\nplain output\n");
        }
    }

    @Test
    void closingTheWindowEndsMikanAndTheProgram() throws IOException {
        fullScreen().close();

        awaitGone("mikan.pid");
        awaitGone("demo/program.pid");
    }

    @Test
    void aTimeoutEndsTheProgram() throws IOException {
        try (Tmux terminal = shell("--timeout=300ms", "demo", "--", FULL_SCREEN)) {
            assertThat(awaitSane(terminal, 124)).contains("\nmikan: The command timed out, and was ended.\n");
        }
    }

    @Test
    void aFailureToStartIsOneLineAndLeavesTheTerminalSane() throws IOException {
        try (Tmux terminal = shell("--cwd=missing", "demo")) {
            assertThat(awaitSane(terminal, 125)).matches("earlier output\nmikan: .*missing.*\nended with 125");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"\"$@\" </dev/null", "\"$@\" >out"})
    void withoutATerminalItPointsToExecAndChangesNothing(String script) {
        try (var terminal = new Tmux(mikan, directory, script, List.of("shell", "demo"))) {
            terminal.awaitEnd("ended with 2");

            assertThat(terminal.screen()).contains("must both be a terminal", "mikan exec -i");
            assertThat(directory.resolve("demo")).doesNotExist();
        }
    }

    @Test
    void onlyATerminalTypeThatSandboxesKnowIsPassedOn() {
        assertThat(TerminalType.variables(Map.of("TERM", "tmux-256color", "HOME", "/")))
                .isEqualTo(Map.of("TERM", "tmux-256color"));
        assertThat(TerminalType.variables(Map.of("TERM", "xterm-kitty", "COLORTERM", "truecolor")))
                .isEqualTo(Map.of("COLORTERM", "truecolor"));
    }

    private Tmux shell(String... arguments) {
        return new Tmux(
                mikan,
                directory,
                AROUND,
                Stream.concat(Stream.of("shell"), Stream.of(arguments)).toList());
    }

    private Tmux fullScreen() {
        Tmux terminal = shell("demo", "--", FULL_SCREEN);
        try {
            terminal.awaitEnd("FULL SCREEN");
            assertThat(terminal.show(MODES)).isEqualTo("alternate=1 cursor=0 mouse=11 keys=11 wrap=0 insert=1 top=2");
            return terminal;
        } catch (AssertionError | RuntimeException e) {
            terminal.close();
            throw e;
        }
    }

    private void assertCancelled(Tmux terminal) throws IOException {
        assertThat(awaitSane(terminal, 130))
                .isEqualTo("earlier output\nplain output\nmikan: The command was cancelled.\nended with 130");
        awaitGone("demo/program.pid");
    }

    /** Waits for mikan to end with this code, checks the terminal, and returns what it showed at that end. */
    private String awaitSane(Tmux terminal, int code) throws IOException {
        terminal.awaitEnd("ended with " + code);
        String screen = terminal.screen();
        assertThat(directory.resolve("after")).hasContent(Files.readString(directory.resolve("before")));
        assertThat(terminal.show(MODES)).isEqualTo("alternate=0 cursor=1 mouse=00 keys=00 wrap=1 insert=0 top=0");
        // It is echoed, with no brackets, in no colour and in no line-drawing characters.
        terminal.paste("pasted");
        terminal.awaitEnd("\npasted");
        assertThat(terminal.colouredScreen()).endsWith(code + "\npasted").doesNotContain("\033[41m", "\016");
        return screen;
    }

    private static long emptyRowsOfVi(String screen) {
        return screen.lines().filter("~"::equals).count();
    }

    private long pid(String file) throws IOException {
        return Long.parseLong(Files.readString(directory.resolve(file)).strip());
    }

    private void signal(String name, String pidFile) throws IOException {
        Program.run(List.of("sh", "-c", "kill -" + name + " " + pid(pidFile)), Map.of())
                .orThrow();
    }

    /** A process that has ended has no command, also while it waits to be reaped. */
    private void awaitGone(String pidFile) throws IOException {
        long pid = pid(pidFile);
        await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(ProcessHandle.of(pid)
                                .flatMap(process -> process.info().command()))
                        .isEmpty());
    }
}
