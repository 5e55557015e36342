package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.MikanProcess.Running;
import dev.mikan.testing.Program;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConsoleTest extends WithMikan {
    @Test
    void cdLastsAndNothingElseOfAShellDoes() {
        Program ran = mikan.feed("""
                mkdir -p "it's 蜜柑/deep" && cd "it's 蜜柑" && export KEPT=1
                echo "${PWD##*/}|$KEPT"

                cd deep; echo problem >&2; exit 3
                basename "$PWD"
                cd missing 2>/dev/null
                (cd /)
                cd - >/dev/null
                basename "$PWD"
                cd . && exit 4
                """, "demo");

        assertThat(ran.stdout()).isEqualTo("it's 蜜柑|\ndeep\nit's 蜜柑\n");
        assertThat(ran.stderr()).isEqualTo("problem\n");
        assertThat(ran.exitCode()).isEqualTo(4);
    }

    @Test
    void chatCommandsAreAnsweredAndOtherSlashesRun() {
        Program ran =
                mikan.feed("\uFEFF/PI-Sandbox\r\n/bin/echo ran\r\ncat\r\necho next\r\nexit 5\r\necho never", "demo");

        assertThat(ran.stdout()).startsWith("Sandbox: host").endsWith("\nran\nnext\n");
        assertThat(ran.exitCode()).isEqualTo(5);
    }

    @Test
    void aScriptDoesNotGoOnElsewhereWhenItsDirectoryIsGone() {
        Program ran = mikan.feed("mkdir gone; cd gone\nrmdir ../gone\necho first\necho second\n", "demo");

        assertThat(ran.stdout()).isEmpty();
        assertThat(ran.stderr()).contains("gone' does not exist", "remaining lines were not run");
        assertThat(ran.exitCode()).isEqualTo(125);
    }

    @Test
    void aNewWorkspaceMayBeNamedMuchLikeANewerCommand() {
        for (String name : List.of("hello", "work", "snapshots", "templates")) {
            assertThat(mikan.feed("pwd\n", name).orThrow()).contains("/" + name);
        }
    }

    @Test
    void aLineThatIsNotUtf8IsNamedAndNotRun() {
        Program ran = mikan.feed("echo one\necho café\necho three\n".getBytes(ISO_8859_1), "demo");

        assertThat(ran.stdout()).isEqualTo("one\n");
        assertThat(ran.stderr()).contains("Line 2 is not valid UTF-8");
        assertThat(ran.exitCode()).isEqualTo(125);
    }

    @Test
    void anInterruptCancelsOneCommandAndTermEndsTheConsole() {
        try (Running console = mikan.start("demo")) {
            console.send("echo first; sleep 300\n");
            console.awaitOutput("first");
            console.signal("INT");
            console.send("echo second; sleep 300\necho never\n");
            console.awaitOutput("second");
            console.signal("TERM");
            Program ran = console.finish();

            assertThat(ran.stdout()).isEqualTo("first\nsecond\n");
            assertThat(ran.stderr()).isEqualTo("mikan: The command was cancelled.\n".repeat(2));
            assertThat(ran.exitCode()).isEqualTo(130);
        }
    }

    @Test
    void inATerminalItPromptsEditsRecallsAndTakesCtrlC() {
        try (var terminal = new Tmux(mikan, directory, "--conversation=D%1", "demo")) {
            terminal.awaitEnd("D%1:" + directory.resolve("demo") + "$");
            terminal.enter("cd /; printf '%s' 'a\\b!!' \"'\"");
            terminal.awaitEnd("\na\\b!!'\nD%1:/$");

            terminal.enter("echo star''ted; sleep 300");
            terminal.awaitEnd("\nstarted");
            terminal.press("C-c");
            terminal.awaitEnd("mikan: The command was cancelled.\nD%1:/$");

            terminal.type("echo dropped");
            terminal.awaitEnd("$ echo dropped");
            terminal.press("C-c");
            terminal.awaitEnd("\nD%1:/$");
            terminal.enter("echo 蜜柑; false");
            terminal.awaitEnd("\n蜜柑\n[exit 1]\nD%1:/$");

            terminal.press("Up", "BSpace", "BSpace", "BSpace", "BSpace", "BSpace", "Enter");
            terminal.awaitEnd("$ echo 蜜柑;\n蜜柑\nD%1:/$");
            terminal.press("C-d");
            terminal.awaitEnd("ended with 0");
            assertThat(terminal.screen()).doesNotContain("\ndropped", "WARNING");
        }
    }
}
