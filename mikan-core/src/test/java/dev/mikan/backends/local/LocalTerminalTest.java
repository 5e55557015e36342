package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import dev.mikan.Terminals;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** How terminals meet a sandbox's life and limits. That is the same code in every managed mode. */
@Execution(ExecutionMode.CONCURRENT)
class LocalTerminalTest extends LocalFixture {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final TerminalOptions CAT = TerminalOptions.of("cat");

    private static void assertEnded(Terminal terminal, String reason) {
        assertThat(terminal.await(TIMEOUT).orElseThrow())
                .isInstanceOfSatisfying(
                        Outcome.Lost.class, lost -> assertThat(lost.reason()).contains(reason));
    }

    private static void assertRefused(Kind kind, String words, Runnable action) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContaining(words);
    }

    @Test
    void typingCountsAsUseAndASilentTerminalIsStoppedWithItsSandbox() {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        Terminal terminal = sandbox.terminals().open(CAT);
        skew.set(Duration.ofHours(1));
        terminal.write("words\r");
        eventually(() ->
                sandbox.status().lastUse().orElseThrow().isAfter(Instant.now().plusSeconds(60)));
        assertThat(sandboxes.prune()).isEmpty();
        eventually(() -> terminal.screen().text().equals("words\nwords"));

        eventually(() -> {
            skew.updateAndGet(now -> now.plusMinutes(11));
            return !sandboxes.prune().isEmpty();
        });
        assertEnded(terminal, "stopped");
        assertThat(terminal.screen().text()).isEqualTo("words\nwords");
    }

    @Test
    void anAttachedPersonKeepsTheSandboxUntilAStopFromTheSameMikan() {
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        Terminal.Attachment attachment = sandbox.terminals().openAttached(CAT);
        skew.set(Duration.ofHours(1));
        assertThat(sandboxes.prune()).isEmpty();
        assertRefused(Kind.CONFLICT, "while a command runs", open().conversation("a")::stop);

        sandbox.stop();
        assertEnded(attachment.terminal(), "stopped");
        assertThat(attachment.output()).isEmpty();
    }

    @Test
    void aPurgeFromAnotherMikanEndsTheTerminalsAndErasesTheirScreens() {
        Sandbox sandbox = open().conversation("a");
        Terminal terminal = sandbox.terminals().open(CAT);
        open().conversation("a").purge();
        assertThat(sandbox.terminals().list()).isEmpty();
        assertThat(terminal.await(TIMEOUT)).containsInstanceOf(Outcome.Lost.class);
        assertThat(open().list()).isEmpty();

        Terminal next = sandbox.terminals().open(CAT);
        assertThat(sandbox.terminals().list()).containsExactly(next);
    }

    @Test
    void aTerminalThatAPurgeLeftRunningDoesNotOutliveItsMikan() {
        try (Sandboxes one = builder().mode("host").open();
                Sandboxes other = builder().mode("host").open()) {
            Terminal terminal = one.conversation("a").terminals().open(CAT);
            other.conversation("a").purge();
            var unused = one.conversation("a").terminals().open(CAT);
            one.close();
            assertEnded(terminal, "purged");
        }
    }

    @Test
    void aTerminalDoesNotKeepANetworkThatWasTakenAway() {
        Terminal.Attachment attachment = open().conversation("a").terminals().openAttached(CAT);
        settings("\"network\": \"none\"");
        assertEnded(attachment.terminal(), "network setting changed");
    }

    @Test
    void pastALimitTheRefusalIsBusyAndAnEndedTerminalMakesRoom() {
        Terminals terminals = open().conversation("a").terminals();
        List<Terminal> running = IntStream.range(0, Terminals.MAX_RUNNING)
                .mapToObj(unused -> terminals.open(CAT))
                .toList();
        assertRefused(Kind.BUSY, "16 terminals", () -> terminals.open(CAT));
        running.getFirst().press(List.of("C-d"));
        assertThat(running.getFirst().await(TIMEOUT)).contains(new Outcome.Exited(0));
        Terminal last = terminals.open(CAT);
        assertThat(terminals.list()).hasSize(17).startsWith(running.getFirst());

        var attachments = new ArrayList<Terminal.Attachment>();
        IntStream.range(0, Terminal.MAX_ATTACHMENTS).forEach(unused -> attachments.add(last.attach()));
        assertRefused(Kind.BUSY, "8 attachments", last::attach);
        attachments.getFirst().close();
        assertThat(last.attach().terminal()).isSameAs(last);
        assertRefused(Kind.NOT_FOUND, "no terminal", () -> terminals.get("other"));
    }

    @Test
    void eventsTellOfTheOpeningAndTheEndAndNotOfTheKeys() {
        var events = new CopyOnWriteArrayList<Event>();
        String id;
        try (Sandboxes sandboxes = builder().onEvent(events::add).open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            sandbox.vault().putEnv("TOKEN", "a-long-secret-value");
            Terminal terminal = sandbox.terminals().open(TerminalOptions.of("cat # a-long-secret-value"));
            terminal.write("typed words\r");
            id = terminal.id();
        }
        assertThat(events.stream().filter(event -> event.toString().contains(id)))
                .satisfiesExactly(
                        opened -> assertThat(((Event.TerminalOpened) opened).command())
                                .isEqualTo("cat # [masked TOKEN]"),
                        ended -> assertThat(((Event.TerminalEnded) ended).outcome())
                                .isEqualTo(new Outcome.Cancelled()));
        assertThat(events.toString()).doesNotContain("typed words", "a-long-secret-value");
    }

    @Test
    void aListenerMayCloseTheTerminalWhoseEndItHears() {
        var opened = new CompletableFuture<Terminal>();
        var closed = new CompletableFuture<Boolean>();
        try (Sandboxes sandboxes = builder()
                .onEvent(event -> {
                    if (event instanceof Event.TerminalEnded) {
                        opened.join().close();
                        closed.complete(true);
                    }
                })
                .open()) {
            Terminals terminals = sandboxes.conversation("a").terminals();
            opened.complete(terminals.open(TerminalOptions.of("true")));
            assertThat(closed).succeedsWithin(TIMEOUT);
            assertThat(terminals.list()).isEmpty();
        }
    }

    @Test
    void aValueStaysMaskedWhenAResizeCutsOrPadsItsRows() {
        Sandbox sandbox = open().conversation("a");
        sandbox.vault().putEnv("KEY", "sk-abcdefghijklmnopqrstuvwxyz0123456789");
        for (String cover : List.of("", "\\033[?1049h")) {
            Terminal terminal = sandbox.terminals()
                    .open(TerminalOptions.of("stty -echo; echo key $KEY end; printf '" + cover + "ready'; read -r _;"
                                    + (cover.isEmpty() ? "" : "printf '\\033[?1049l'"))
                            .withSize(new TerminalSize(30, 5)));
            eventually(() -> terminal.screen().text().contains("ready"));
            List.of(60, 28, 25, 40).forEach(columns -> terminal.resize(new TerminalSize(columns, 5)));
            terminal.write("\r");
            assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(0));
            assertThat(terminal.maskedScreen().text()).startsWith("key [masked KEY]\n end");
        }
    }

    @Test
    void anOpenThatFailsLeavesNoFile() {
        Sandbox sandbox = open().conversation("a");
        TerminalOptions broken = CAT.withEnv(Map.of("mikan_helper", "/nowhere"));
        assertRefused(
                Kind.UNAVAILABLE, "Could not open", () -> sandbox.terminals().open(broken));
        eventually(() -> output(sandbox, "ls -A /tmp").isEmpty());
    }

    @Test
    void aProgramsQuestionIsAnsweredWhenNobodyIsAttached() {
        String ask = "stty raw -echo; printf 'abc\\033[6n'; head -c 6 | tr '\\033' E";
        Terminal terminal = open().conversation("a").terminals().open(TerminalOptions.of(ask));
        assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(0));
        assertThat(terminal.screen().text()).isEqualTo("abcE[1;4R");
    }

    @Test
    void aLateAttachmentGetsTheRecentOutputAndTheHelperLeavesNoFile() throws IOException {
        Sandbox sandbox = open().conversation("a");
        Terminal terminal = sandbox.terminals().open(TerminalOptions.of("seq 100000"));
        assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(0));
        assertThat(new String(terminal.attach().output().readAllBytes(), UTF_8))
                .hasSize(128 << 10)
                .endsWith("\r\n100000\r\n");
        assertThat(terminal.screen().scrollback().lines()).hasSize(1000).endsWith("99977");
        assertThat(output(sandbox, "find /tmp /dev/shm ~ . -name '.mikan-*'")).isEmpty();
    }

    @Test
    void aHundredMegabytesGoEachWay() throws IOException {
        // Most of it is a window's title, because drawing it all would take a minute on a busy machine.
        byte[] block = ("\033]0;" + "t".repeat(945) + "\007" + "x".repeat(49) + "\r")
                .repeat(1000)
                .getBytes(UTF_8);
        Terminal.Attachment attachment = open().conversation("a")
                .terminals()
                .openAttached(TerminalOptions.of("stty raw -echo; printf R; head -c 100000000"));
        assertThat(attachment.output().read()).isEqualTo('R');
        var typing = CompletableFuture.runAsync(
                () -> IntStream.range(0, 100)
                        .forEach(unused -> attachment.terminal().write(block)),
                Thread::startVirtualThread);
        for (int count = 0; count < 100; count++) {
            assertThat(Arrays.equals(attachment.output().readNBytes(block.length), block))
                    .isTrue();
        }
        assertThat(attachment.output().read()).isEqualTo(-1);
        assertThat(typing).succeedsWithin(TIMEOUT);
    }

    @Test
    void theShellOfTheSettingsIsUsedOrNamedAsMissing() {
        Terminals terminals = open().conversation("a").terminals();
        Terminal bash = terminals.open(TerminalOptions.shell().withEnv(Map.of("PS1", "")));
        bash.write("exit ${BASH_VERSION:+4}\r");
        assertThat(bash.await(TIMEOUT)).contains(new Outcome.Exited(4));

        settings("\"shell\": \"nosuchshell\"");
        Terminal missing = terminals.open(TerminalOptions.shell());
        assertThat(missing.await(TIMEOUT)).contains(new Outcome.Exited(127));
        assertThat(missing.screen().text()).contains("nosuchshell is not installed");
    }
}
