package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Terminals in every mode that has them. A mode without them passes each case by refusing. */
public abstract class TerminalContract extends TransferContract {
    /** A child, one that ignores the polite signals, and a daemon with a session and an environment of its own. */
    private static final String TREE = """
            sleep 300 & echo $$ $! > "$PIDS.new"
            (trap '' HUP TERM; exec sleep 300) & echo $! >> "$PIDS.new"
            (setsid env -i sh -c 'echo $$ >> "$0.new"; mv "$0.new" "$0"; exec sleep 300' "$PIDS" >/dev/null 2>&1 &)
            """;

    private boolean refusesTerminals() {
        if (!can(Capability.TERMINALS)) {
            assertRefused(
                    Kind.UNSUPPORTED,
                    "A terminal needs",
                    () -> sandbox().terminals().open(TerminalOptions.shell()));
        }
        return !can(Capability.TERMINALS);
    }

    private static void awaitScreen(Terminal terminal, String text) {
        Awaitility.await()
                .atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .untilAsserted(() -> assertThat(terminal.screen().text()).contains(text));
    }

    /** The check of {@link Capability#TERMINALS}. */
    void aShellHasASizeFollowsAResizeAndOutlivesCtrlCOrTerminalsAreRefusedByName() {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        try (Terminal terminal =
                sandbox.terminals().open(TerminalOptions.shell().withSize(new TerminalSize(100, 30)))) {
            assertThat(sandbox.terminals().get(terminal.id())).isSameAs(terminal);
            terminal.write("echo \"size $(stty size) $TERM ${PAGER-no} ${GIT_EDITOR-no}.\"\r");
            awaitScreen(terminal, "size 30 100 xterm-256color");
            assertThat(terminal.screen().text()).doesNotContain(" cat ", " true.");

            terminal.write("sh -c 'trap \"stty size\" WINCH; echo wait$((1+1)); while :; do sleep 0.1; done'\r");
            awaitScreen(terminal, "wait2");
            terminal.resize(new TerminalSize(120, 40));
            awaitScreen(terminal, "40 120");
            // A shell's loop can miss a signal that comes between two of its children.
            eventually(() -> {
                terminal.press(List.of("C-c"));
                terminal.write("echo back$((1+2))\r");
                return terminal.screen().text().contains("back3");
            });
            terminal.write("exit 7\r");
            assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(7));
            assertRefused(Kind.CONFLICT, "has ended", () -> terminal.write("more"));
        }
        assertThat(sandbox.terminals().list()).isEmpty();
    }

    @Case
    void aPasswordIsNotShownAndCharactersArriveWholeHoweverTheyAreSplit() {
        if (refusesTerminals()) {
            return;
        }
        String script = "stty -echo; printf 'Password: '; read -r word </dev/tty; stty echo;"
                + " printf '\\n%s \\350\\234' \"$(printf %s \"$word\" | wc -c)\"; sleep 0.2;"
                + " printf '\\234\\346\\237\\221'; exit 3";
        try (Terminal terminal = sandbox().terminals().open(TerminalOptions.of(script))) {
            awaitScreen(terminal, "Password:");
            for (byte one : "pä密x日\177\r".getBytes(UTF_8)) {
                terminal.write(new byte[] {one});
            }
            assertThat(terminal.await(TIMEOUT)).contains(new Outcome.Exited(3));
            assertThat(terminal.screen().text()).isEqualTo("Password:\n7 蜜柑");
        }
    }

    @Case
    void ctrlCEndsAProgramUnlessTheProgramHandlesIt() {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        String handles = "sh -c 'trap \"caught=yes\" INT; echo ready; until [ \"$caught\" ]; do sleep 0.1; done;"
                + " echo caught; read -r code; exit $code'";
        try (Terminal plain = sandbox.terminals().open(TerminalOptions.of("exec cat"));
                Terminal handling = sandbox.terminals().open(TerminalOptions.of(handles))) {
            plain.write("ready\r");
            awaitScreen(plain, "ready\nready");
            plain.press(List.of("C-c"));
            assertThat(plain.await(TIMEOUT)).contains(new Outcome.Exited(130));
            awaitScreen(handling, "ready");
            handling.press(List.of("C-c"));
            awaitScreen(handling, "caught");
            handling.write("5\r");
            assertThat(handling.await(TIMEOUT)).contains(new Outcome.Exited(5));
        }
    }

    @Case
    void aTerminalHasItsDirectoryAndTheVaultsVariablesWhichAreInNoArgumentList() {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        String name = unique();
        String secret = unique();
        output(sandbox, "mkdir " + name);
        sandbox.vault().putEnv(name, secret);
        TerminalOptions options = TerminalOptions.of(
                        ": " + secret + "; echo \"${PWD##*/} $OWN ${" + name + "-unset}.\"; read -r _")
                .withEnv(Map.of("OWN", "it's"));
        try (Terminal terminal = sandbox.terminals().open(options.withCwd(name))) {
            awaitScreen(terminal, name + " it's " + (can(Capability.VAULT_ENV) ? secret : "unset") + ".");
            assertThat(output(sandbox, "cat /proc/[0-9]*/cmdline 2>/dev/null; :"))
                    .contains("mikan-terminal")
                    .doesNotContain(secret);
            sandbox.vault().removeEnv(name);
            assertThat(terminal.maskedScreen().text() + terminal.command()).doesNotContain(secret);
        }
        assertRefused(
                Kind.NOT_FOUND, "does not exist", () -> sandbox.terminals().open(options.withCwd(unique())));
    }

    @Case
    void everyByteArrivesBothWaysAndAStalledReaderSlowsOnlyItsOwnTerminal() throws IOException {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        byte[] data = randomBytes(1 << 20);
        String echo = "stty raw -echo -iexten; printf R; head -c " + data.length;
        try (Terminal.Attachment stalled = sandbox.terminals().openAttached(TerminalOptions.of("yes"));
                Terminal flood = stalled.terminal();
                Terminal.Attachment attachment = sandbox.terminals().openAttached(TerminalOptions.of(echo));
                Terminal terminal = attachment.terminal()) {
            assertThat(attachment.output().read()).isEqualTo('R');
            var typing = CompletableFuture.runAsync(() -> terminal.write(data), Thread::startVirtualThread);
            assertThat(attachment.output().readAllBytes()).isEqualTo(data);
            typing.join();
            assertThat(terminal.outcome()).contains(new Outcome.Exited(0));
            assertThat(output(sandbox, "echo fine")).isEqualTo("fine\n");
            assertThat(flood.awaitOutput(0, TIMEOUT)).isBetween(1L, 128L << 10);
        }
    }

    @Case
    void aTerminalsProcessesEndWhenItIsClosedAndWhenItsProgramEnds() {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        for (boolean byClosing : List.of(true, false)) {
            String pids = unique();
            try (Terminal terminal = sandbox.terminals()
                    .open(TerminalOptions.of(TREE + "read -r _").withEnv(Map.of("PIDS", pids)))) {
                awaitFile(sandbox, pids);
                assertThat(living(sandbox, pids)).hasSize(4);
                if (byClosing) {
                    terminal.close();
                } else {
                    terminal.write("\r");
                }
                assertThat(terminal.await(TIMEOUT))
                        .contains(byClosing ? new Outcome.Cancelled() : new Outcome.Exited(0));
                eventually(() -> living(sandbox, pids).isEmpty());
            }
        }
    }

    @Test
    @ResourceLock(Case.SANDBOX)
    void aTerminalsProcessesEndWhenMikanIsKilled() throws Exception {
        if (refusesTerminals()) {
            return;
        }
        Sandbox sandbox = sandbox();
        String pids = unique();
        sandbox.warm();
        Process other = startAnotherMikan(TerminalOwner.class, sandbox.id().value(), pids);
        try {
            awaitFile(sandbox, pids);
            // In local the other mikan has a sandbox of its own, whose processes are its descendants.
            boolean ownSandbox = !can(Capability.LASTING_JOBS);
            List<ProcessHandle> below = other.descendants().toList();
            assertThat(ownSandbox ? below : living(sandbox, pids)).hasSizeGreaterThanOrEqualTo(4);
            other.destroyForcibly().waitFor();
            eventually(() -> ownSandbox
                    ? below.stream()
                            .allMatch(process -> process.info().command().isEmpty())
                    : living(sandbox, pids).isEmpty());
        } finally {
            other.destroyForcibly();
        }
    }

    static final class TerminalOwner {
        public static void main(String[] arguments) {
            try (Sandboxes sandboxes = openInAnotherMikan(arguments)) {
                sandboxes
                        .conversation(arguments[3])
                        .terminals()
                        .open(TerminalOptions.of(TREE + "wait").withEnv(Map.of("PIDS", arguments[4])))
                        .await(TIMEOUT);
            }
        }
    }
}
