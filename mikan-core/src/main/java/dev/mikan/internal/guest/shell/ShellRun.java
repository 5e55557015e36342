package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.shell.Round.Mark;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One command on one shell, from its script to its outcome. */
final class ShellRun {
    /** The guest reads lines a byte at a time. Beyond this size, starting two processes for a block is faster. */
    private static final int LONGEST_AS_LINES = 4096;

    private static final int SCRIPT_BLOCK_BYTES = 1 << 20;
    private static final int KILLED = 128 + 9;

    /** TERM, 2 s, KILL, and room for a guest with a small share of a CPU. */
    private static final Duration STOP_LIMIT = Duration.ofSeconds(10);

    private final Shell shell;
    private final Round round;
    private final Invocation invocation;
    private final ShellConnector connector;
    private final String tag = Hex.random(8);
    private final InputBlocks input = new InputBlocks();
    private volatile boolean over;
    private volatile @Nullable IOException inputFailure;

    ShellRun(Shell shell, Invocation invocation, ShellConnector connector) {
        this.shell = shell;
        this.round = shell.round();
        this.invocation = invocation;
        this.connector = connector;
    }

    /**
     * Runs the command to its end.
     *
     * @param elsewhere runs a script on another shell and tells whether it succeeded
     */
    Outcome run(Predicate<String> elsewhere) {
        round.sendOutputTo(invocation.output());
        try {
            StopSignal stop = invocation.stop();
            stop.onRaise(round::wake);
            begin();
            long limit = invocation.timeout().map(Duration::toNanos).orElse(Long.MAX_VALUE);
            round.await(() -> round.ended() || stop.reason().isPresent() || inputFailure != null, limit);
            if (round.ended()) {
                return exited();
            }
            if (round.fault().isPresent()) {
                return connector.explainLoss(round.fault().get());
            }
            IOException failure = stop.reason().isPresent() ? null : inputFailure;
            stop.raise(failure == null ? new Outcome.TimedOut() : new Outcome.Cancelled());
            Outcome outcome = endTree(elsewhere)
                    ? stop.reason().orElseThrow()
                    : new Outcome.Lost(round.fault().orElseThrow());
            if (failure != null) {
                throw failure.getCause() instanceof MikanException known
                        ? known
                        : new MikanException(
                                MikanException.Kind.INVALID,
                                "The input broke off (" + Text.reason(failure)
                                        + "), so the command was ended. Send it again.",
                                failure);
            }
            return outcome;
        } finally {
            over = true;
            input.close();
            round.wake();
        }
    }

    private int leader() {
        return round.heard(Mark.READY).orElseThrow();
    }

    private void begin() {
        String preamble =
                "cd " + Command.quote(invocation.cwd()) + " 2>/dev/null || { " + Round.say(Mark.NOCWD) + "; exit 1; }; "
                        + (invocation.stdin().isPresent() ? Round.say(Mark.GO) : "exec </dev/null")
                        + "; unset OLDPWD mikan_mark; ";
        String opening = CommandScript.opening(preamble, invocation.env());
        String body = CommandScript.body(invocation.script(), tag);
        boolean kept = shell.keeps(opening);
        String lines = kept ? body : opening + body;
        boolean asLines = lines.length() <= LONGEST_AS_LINES;
        String script = "script " + Shell.countLines(lines) + (kept ? " kept\n" : "\n");
        shell.send(round, "begin " + leader() + " " + tag + "\n" + (asLines ? script + lines + "\n" : ""));
        if (!asLines || invocation.stdin().isPresent()) {
            Thread.startVirtualThread(() -> {
                if (asLines || sendScript((opening + body + CommandScript.ENDING).getBytes(UTF_8))) {
                    invocation.stdin().ifPresent(this::sendInput);
                }
            });
        }
    }

    private boolean sendScript(byte[] script) {
        for (int at = 0; at < script.length; at += SCRIPT_BLOCK_BYTES) {
            if (!sendBlock(Arrays.copyOfRange(script, at, Math.min(script.length, at + SCRIPT_BLOCK_BYTES)))) {
                return false;
            }
        }
        return true;
    }

    /** Waits for the go-ahead, because the fresh shell reads ahead while it parses the script. */
    private void sendInput(InputStream source) {
        if (!awaitWhileRunning(Mark.GO)) {
            return;
        }
        input.readFrom(source);
        try {
            for (byte[] block = input.next(); block.length > 0; block = input.next()) {
                if (!sendBlock(block)) {
                    return;
                }
            }
            if (!over) {
                shell.send(round, "close\n");
            }
        } catch (IOException e) {
            inputFailure = e;
            round.wake();
        }
    }

    /** Returns whether the command took the block, and so may take another. */
    private boolean sendBlock(byte[] block) {
        shell.sendBlock(round, block);
        if (!awaitWhileRunning(Mark.TAKEN)) {
            return false;
        }
        int status = round.heard(Mark.TAKEN).orElseThrow();
        // 1 means that the command has closed its input. Anything else has lost bytes that it still waits for.
        if (status > 1) {
            shell.onClosed("the process that passes input to the command was killed");
        }
        return status == 0;
    }

    private boolean awaitWhileRunning(Mark mark) {
        return round.await(() -> over || round.heard(mark).isPresent(), Long.MAX_VALUE)
                && !over
                && invocation.stop().reason().isEmpty();
    }

    private Outcome exited() {
        if (round.heard(Mark.NOCWD).isPresent()) {
            throw invocation.missingDirectory();
        }
        int status = round.heard(Mark.END).orElseThrow();
        if (status != KILLED) {
            return new Outcome.Exited(status);
        }
        // A sandbox that is being killed may take the command first. Only one that still answers has outlived it.
        if (!shell.ask("memory", Mark.MEMORY)) {
            return connector.explainLoss(round.fault().orElseThrow());
        }
        return round.heard(Mark.MEMORY).orElseThrow() > 0 ? new Outcome.OutOfMemory() : new Outcome.Exited(status);
    }

    /** Returns whether the guest confirmed that the tree is gone. If not, the round has a fault. */
    private boolean endTree(Predicate<String> elsewhere) {
        Thread.startVirtualThread(() -> shell.send(round, "stop\n"));
        if (round.await(() -> round.ended() && round.heard(Mark.STOPPED).isPresent(), STOP_LIMIT.toNanos())) {
            return true;
        }
        boolean stuck = round.fault().isEmpty();
        shell.onClosed("the sandbox stopped answering, and the command may still be running");
        return stuck && elsewhere.test(GuestScript.processTree().text() + "mikan_end_tree " + leader() + " " + tag);
    }
}
