package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The tool {@code terminal}. A {@code wait} of {@link #LONG} is never used up: a prompt or the program's end comes first. */
class TerminalToolTest extends ToolsFixture {
    private static final int LONG = 60;

    /** Prints each line that it gets in angle brackets. */
    private static final String REPEATER = "while printf 'say: '; IFS= read -r line; do echo \"<$line>\"; done";

    @AfterEach
    void closeTerminals() {
        sandbox.terminals().list().forEach(Terminal::close);
    }

    @Test
    void aPasswordPromptIsAnsweredAndThePasswordIsNotShown() {
        String opened = open("stty -echo; printf 'Password: '; read -r p; echo; echo \"got ${#p}\"; exit 3");
        String id = only().id();

        assertThat(opened).isEqualTo("Password:\n[Terminal " + id + " is running.]");
        assertThat(until("exited", ok("terminal", "action", "send", "id", id, "text", "open sesame\n")))
                .endsWith("Password:\ngot 11\n[Terminal " + id + " exited with code 3.]")
                .doesNotContain("sesame");
        assertThat(failed("terminal", "action", "send", "text", "more\n")).contains("Nothing was typed", "code 3");
    }

    @Test
    void withNoCommandItIsAShellThatKeepsItsStateUntilItIsClosed() {
        ok("terminal", "action", "open", "command", "", "text", "x=$((6 * 7))\n", "wait", LONG);

        until("is 42\n", ok("terminal", "action", "send", "command", "echo is $x"));
        assertThat(ok("terminal", "action", "list")).endsWith("is running: the shell");
        assertThat(ok("terminal", "action", "close")).contains("is 42", "was closed");
        assertThat(ok("terminal", "action", "list")).contains("No terminal is open");
    }

    @Test
    void aVaultValueIsMaskedWhereItWrapsIsColouredOrHasScrolledPast() {
        String reply = open("KEY=" + SECRET + "; echo \"first $KEY\"; seq 60; printf '%110s%s\\n' '' \"$KEY\";"
                + " printf 'hunter2-\\033[31msecret\\033[0m-value\\a\\n> '; read -r line");

        assertThat(until(">\n", reply))
                .contains("first [masked KEY]", "\n[masked KEY]\n>")
                .doesNotContain("hunter2", "value")
                .doesNotContainPattern("[\\p{Cc}&&[^\\n]]");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 115})
    void theStartOfAValueIsKeptBackUntilTheRestHasCome(int indent) {
        String command = "stty -echo; printf '%" + indent + "shunter2-sec' is; read -r x; echo ret-value";

        assertThat(until("is[The rest is kept back", ok("terminal", "action", "open", "command", command, "wait", 1)))
                .doesNotContain("hunt", "-sec\n");
        until("is[masked KEY]\n", send("\n"));
    }

    @Test
    void aLabelIsNotTypedOrRunInPlaceOfItsValue() {
        assertThat(failed("terminal", "action", "open", "command", "login [masked KEY]"))
                .contains("Nothing was done", "[masked KEY] is a label");
        open(REPEATER);

        assertThat(failed("terminal", "action", "send", "text", "[masked KEY]\n"))
                .contains("is a label", "$NAME");
        assertThat(until("<end>", send("end\n"))).doesNotContain("masked");
    }

    @Test
    void aSlowFirstPromptAndASlowAnswerAfterTheEchoAreAwaited() {
        assertThat(open("sleep 0.7; printf 'name? '; read -r name; sleep 0.7; printf 'hello %s> ' $name; read -r x"))
                .startsWith("name?\n");
        assertThat(send("mikan\n")).startsWith("name? mikan\nhello mikan>\n");
    }

    @Test
    void inputThatComesWithOpenWaitsForThePrompt() {
        String reply =
                ok("terminal", "action", "open", "command", "sleep 0.5; " + REPEATER, "text", "a\n", "wait", LONG);

        assertThat(reply).startsWith("say: a\n<a>\nsay:\n");
    }

    @Test
    void aProgramThatNeverStopsPrintingGetsABoundedReplyAndCanBeInterrupted() {
        String first = ok("terminal", "action", "open", "command", "seq 999999999999", "wait", 0.3);
        await().atMost(Duration.ofMinutes(1)).until(() -> only().outputBytes() > 10_000);
        String reply = until("still printing", first, 0.3);

        assertThat(reply).contains("is running");
        assertThat(ok("terminal", "action", "read", "wait", 0.3).lines()).hasSizeLessThan(250);
        until("exited with code 130", ok("terminal", "action", "send", "keys", List.of("C-c")));
    }

    @Test
    void whatHasScrolledPastIsGivenOnceAndBounded() {
        String first = open(
                "for range in '1 100' '101 200' '201 2000' '2001 2100'; do seq $range; printf '> '; read -r x; done");

        assertThat(numbers(first)).isEqualTo(range(1, 100));
        assertThat(first)
                .startsWith("[Scrolled past since the last look:]\n1\n")
                .contains("\n[The screen:]\n");
        assertThat(numbers(send("\n"))).isEqualTo(range(101, 200));
        String flood = send("\n");
        assertThat(flood).contains("earlier lines left out");
        assertThat(numbers(flood)).isEqualTo(range(1762, 2000));
        assertThat(numbers(send("\n"))).isEqualTo(range(2001, 2100));
        assertThat(ok("terminal", "action", "read")).contains("No new output").doesNotContain("Scrolled");
    }

    @Test
    void aHugeScreenIsCutToFitAReply() {
        Terminal terminal = sandbox.terminals()
                .open(TerminalOptions.of("seq -s ' ' 20000")
                        .withSize(new TerminalSize(TerminalSize.MAX_COLUMNS, TerminalSize.MAX_ROWS)));
        assertThat(terminal.await(Duration.ofMinutes(1))).isPresent();

        assertThat(ok("terminal", "action", "read"))
                .startsWith("[The top of the screen is left out.]")
                .contains("20000")
                .hasSizeLessThan(Excerpt.MAX_BYTES);
    }

    @Test
    void aFullScreenProgramsReplyPlacesTheCursor() {
        assertThat(open("printf 'one\\ntwo\\nthree\\033[2;3H'; read -r x"))
                .endsWith("The cursor is in row 2, column 3.]");
    }

    @Test
    void textWithoutEnterGetsTheWayForwardAndAnUnknownKeyTypesNothing() {
        open(REPEATER);

        assertThat(ok("terminal", "action", "send", "keys", List.of("a"), "wait", LONG))
                .startsWith("say: a\n")
                .endsWith("is running.]");
        assertThat(send(" b\\n")).contains("without Enter", "not the text again", "presses no key");
        assertThat(failed("terminal", "action", "send", "text", "lost", "keys", List.of("Entre")))
                .contains("Entre", "Nothing was typed");
        until("<a b\\n 橘🍊 >", ok("terminal", "action", "send", "text", " 橘🍊 ", "keys", List.of("Enter")));
        assertThat(ok("terminal", "action", "send", "text", "x\r\n", "keys", "Enter"))
                .contains("Enter was pressed twice");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "{'action': 'send', 'text': 'a', 'keys': 'Enter'} | <a>",
                "{'action': 'send', 'keys': 'a b Backspace, c,Enter'} | <ac>",
                "{'action': 'send', 'keys': '[\\'a\\', \\'Enter\\']'} | <a>",
                "{'action': 'Send', 'keys': [0, ',', 'Enter'], 'text': '', 'id': '', 'command': null} | <0,>",
                "{'action': 'write', 'input': ' \\n', 'keys': [], 'wait': '30s'} | < >",
                "{'text': '0\\n', 'keys': 'null', 'description': 'Answers'} | <0>",
                "{'action': 'send', 'command': 'a', 'keys': ['Enter']} | <a>"
            })
    void aCallWhoseMeaningIsPlainIsTypedOnce(String json, String line) {
        Terminal terminal = sandbox.terminals().open(TerminalOptions.of("IFS= read -r line; echo \"<$line>\""));

        ToolResult result = AgentTools.of(sandbox).call("terminal", json.replace('\'', '"'));

        assertThat(result.isError()).withFailMessage(result::text).isFalse();
        assertThat(terminal.await(Duration.ofMinutes(1))).isPresent();
        assertThat(terminal.screen().text().lines()).hasSize(2).endsWith(line);
    }

    @Test
    void aCallThatWouldLoseItsInputIsRefused() {
        assertThat(failed("terminal", "action", "send", "text", "a")).isEqualTo(ok("terminal"));
        open(REPEATER);

        assertThat(failed("terminal", "action", "read", "text", "a")).contains("use send");
        assertThat(failed("terminal", "action", "send", "command", "a", "text", "b"))
                .contains("Give only text");
        assertThat(failed("terminal", "action", "send")).contains("Nothing to send");
        assertThat(failed("terminal", "action", "send", "text", "\ud83c")).contains("not valid Unicode");
        assertThat(failed("terminal", "action", "send", "id", "main", "text", "a"))
                .contains("no terminal 'main'", only().id());
        assertThat(only().screen().text()).isEqualTo("say:");
    }

    @Test
    void inputWithNoIdGoesToTheOneRunningTerminalOnlyOnceTheOthersEndHasBeenShown() {
        open(REPEATER);
        Terminal ended = sandbox.terminals().open(TerminalOptions.of("true"));
        assertThat(ended.await(Duration.ofMinutes(1))).isPresent();

        assertThat(failed("terminal", "action", "send", "text", "a\n"))
                .contains("'id' is missing", ended.id() + " exited with code 0: true");
        ok("terminal", "action", "read", "id", ended.id());
        assertThat(until("<b>", send("b\n"))).doesNotContain("<a>");
    }

    @Test
    void cancellingEndsTheWaitAndARetryIsNotTypedTwice() throws Exception {
        open("printf '> '; cat >typed");
        Map<String, Object> arguments = Map.of("action", "send", "text", "once\n", "wait", 600);
        var reply = new FutureTask<>(() -> AgentTools.of(sandbox).call("terminal", arguments));
        Thread caller = Thread.startVirtualThread(reply);
        awaitTyped("once\n");

        caller.interrupt();

        assertThat(reply.get().text()).startsWith("Cancelled.");
        assertThat(failed("terminal", "action", "send", "text", "once\n")).contains("> once", "not typed again");
        assertThat(ok("terminal", "action", "send", "text", "once\n", "wait", 0.1))
                .contains("has no answer yet");
        ok("terminal", "action", "send", "text", "end\n", "wait", 0.1);
        awaitTyped("once\nonce\nend\n");
    }

    @Test
    void aWaitEndsBeforeTheClientsPatience() {
        open(REPEATER);

        ToolResult result = AgentTools.of(sandbox)
                .call("terminal", Map.of("action", "read", "wait", 600), line -> {}, Duration.ofMillis(200));

        assertThat(result.text()).contains("No new output");
    }

    @Test
    void bashPointsToTheTerminalWhenACommandWantsOne() {
        assertThat(AgentTools.of(sandbox).definitions().getFirst().description())
                .contains("the terminal tool");
        assertThat(failed("bash", "command", "tty")).contains("run it with the terminal tool");
        assertThat(failed("bash", "command", "false")).doesNotContain("terminal");
    }

    private String open(String command) {
        return ok("terminal", "action", "open", "command", command, "wait", LONG);
    }

    private String send(String text) {
        return ok("terminal", "action", "send", "text", text, "wait", LONG);
    }

    private Terminal only() {
        assertThat(sandbox.terminals().list()).hasSize(1);
        return sandbox.terminals().list().getFirst();
    }

    private String until(String expected, String firstReply) {
        return until(expected, firstReply, 1);
    }

    /** Reads on until a reply holds the text, and returns all the replies. */
    private String until(String expected, String firstReply, double wait) {
        var replies = new StringBuilder(firstReply);
        for (int reads = 0; replies.indexOf(expected) < 0; reads++) {
            assertThat(reads).withFailMessage(replies::toString).isLessThan(LONG);
            replies.append('\n').append(ok("terminal", "action", "read", "wait", wait));
        }
        return replies.toString();
    }

    private void awaitTyped(String expected) {
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptionsInstanceOf(IOException.class)
                .untilAsserted(() ->
                        assertThat(Files.readString(workspace.resolve("typed"))).isEqualTo(expected));
    }

    private static List<Integer> numbers(String reply) {
        return reply.lines()
                .filter(line -> line.matches("\\d+"))
                .map(Integer::valueOf)
                .toList();
    }

    private static List<Integer> range(int first, int last) {
        return IntStream.rangeClosed(first, last).boxed().toList();
    }
}
