package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Signal;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.shell.CommandState.Mark;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs one command on one shell, from sending its script to working out its outcome.
 *
 * <p>A short script is sent inline with the request. A long script, and then stdin, are sent in blocks by another
 * thread, each once the command has read the one before. The calling thread waits for the first of these:
 *
 * <ul>
 *   <li>The command exits. If it was killed, the shell is asked whether the memory limit did that.
 *   <li>The shell fails. The connector explains the loss.
 *   <li>The timeout passes, the command is cancelled, or its stdin fails. The shell is told to end the process tree.
 *       If it does not confirm that within {@link #STOP_TIMEOUT}, it is closed and another shell is told to. If that
 *       fails too, the outcome is {@code Lost}, because the command may still be running.
 * </ul>
 */
final class CommandExecution {
    /** The guest reads lines a byte at a time. Beyond this size, starting two processes for a block is faster. */
    private static final int MAX_INLINE_SCRIPT = 4096;

    private static final int SCRIPT_BLOCK_BYTES = 1 << 20;
    private static final int KILLED = 128 + 9;

    /** Allows for TERM, a wait of 2 s and KILL, in a guest that has only a small share of a CPU. */
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);

    private final Shell shell;
    private final CommandState state;
    private final Invocation invocation;
    private final ShellConnector connector;
    private final Watchdog watchdog;
    private final String tag = Hex.random(8);
    private final StdinBuffer input = new StdinBuffer();
    private volatile boolean finished;
    private volatile @Nullable IOException inputFailure;

    CommandExecution(Shell shell, Invocation invocation, ShellConnector connector, Watchdog watchdog) {
        this.shell = shell;
        this.state = shell.state();
        this.invocation = invocation;
        this.connector = connector;
        this.watchdog = watchdog;
    }

    /**
     * Runs the command to its end.
     *
     * @param onAnotherShell runs a script on another shell and tells whether it succeeded
     */
    Outcome run(Predicate<String> onAnotherShell) {
        state.sendOutputTo(invocation.output());
        try {
            StopSignal stop = invocation.stop();
            stop.onRaise(state::wake);
            begin();
            awaitCommand(
                    () -> state.ended() || stop.reason().isPresent() || inputFailure != null,
                    invocation.timeout().map(Duration::toNanos).orElse(Long.MAX_VALUE));
            if (state.ended()) {
                return exited();
            }
            if (state.failure().isPresent()) {
                return connector.explainLoss(state.failure().get());
            }
            IOException stdinFailure = stop.reason().isPresent() ? null : inputFailure;
            stop.raise(stdinFailure == null ? new Outcome.TimedOut() : new Outcome.Cancelled());
            Outcome outcome = endTree(onAnotherShell)
                    ? stop.reason().orElseThrow()
                    : new Outcome.Lost(state.failure().orElseThrow());
            if (stdinFailure != null) {
                throw stdinFailure.getCause() instanceof MikanException known
                        ? known
                        : new MikanException(
                                MikanException.Kind.INVALID,
                                "The input broke off (" + Text.reason(stdinFailure)
                                        + "), so the command was ended. Send it again.",
                                stdinFailure);
            }
            return outcome;
        } finally {
            finished = true;
            input.close();
            state.wake();
        }
    }

    /**
     * Waits for the condition, a failure or the timeout. The pool says when to ping, since a timer of its own would slow
     * every command. See {@link Watchdog} for the reason to ping.
     */
    private void awaitCommand(BooleanSupplier done, long timeoutNanos) {
        long start = System.nanoTime();
        LongSupplier left =
                () -> timeoutNanos == Long.MAX_VALUE ? timeoutNanos : timeoutNanos - (System.nanoTime() - start);
        while (state.await(() -> done.getAsBoolean() || state.checkRequested(), left.getAsLong())
                && !done.getAsBoolean()
                && state.failure().isEmpty()
                && left.getAsLong() > 0) {
            state.clearCheckRequest();
            // The pong shares a pipe with stdout. If that were full, the guest could read no request until it drained.
            if (state.silentFor(Watchdog.LATE_NANOS)) {
                state.clear(Mark.PONG);
                Thread.startVirtualThread(() -> shell.send(state, "ping\n"));
                BooleanSupplier answered =
                        () -> state.received(Mark.PONG).isPresent() || !state.silentFor(Watchdog.LATE_NANOS);
                long limit = connector.silenceLimit().map(Duration::toNanos).orElse(Long.MAX_VALUE);
                long wait = Math.min(limit, left.getAsLong());
                if (!watchdog.await(
                                state, () -> done.getAsBoolean() || answered.getAsBoolean(), wait, OptionalInt.empty())
                        && state.failure().isEmpty()
                        && left.getAsLong() > 0) {
                    shell.onClosed("the sandbox gave no answer for "
                            + Duration.ofNanos(limit).toSeconds() + " s, and the command may still be running");
                }
            }
        }
    }

    private int sessionLeader() {
        return state.received(Mark.READY).orElseThrow();
    }

    private void signal(Signal signal) {
        Thread.startVirtualThread(() -> shell.send(state, "signal " + signal.name() + "\n"));
    }

    private void begin() {
        Optional<Invocation.StartListener> listener = invocation.output().startListener();
        listener.ifPresent(found -> state.onGo(() -> found.onStart(sessionLeader(), this::signal)));
        boolean hasInput = invocation.stdin().isPresent();
        String preamble = "cd " + Command.quote(invocation.cwd()) + " 2>/dev/null || { "
                + CommandState.printMark(Mark.NOCWD) + "; exit 1; }; "
                + (hasInput || listener.isPresent() ? CommandState.printMark(Mark.GO) + "; " : "")
                + (hasInput ? "" : "exec </dev/null; ")
                + "unset OLDPWD mikan_mark; ";
        String prefix = CommandScript.prefix(preamble, invocation.env(), invocation.setup());
        String body = CommandScript.body(invocation.script(), tag);
        boolean cached = shell.hasCachedPrefix(prefix);
        String lines = cached ? body : prefix + body;
        boolean inline = lines.length() <= MAX_INLINE_SCRIPT;
        String script = "script " + Shell.countLines(lines) + (cached ? " cached\n" : "\n");
        shell.send(state, "begin " + sessionLeader() + " " + tag + "\n" + (inline ? script + lines + "\n" : ""));
        if (!inline || hasInput) {
            Thread.startVirtualThread(() -> {
                try {
                    boolean sent = inline || sendScript((prefix + body + CommandScript.SUFFIX).getBytes(UTF_8));
                    if (sent && hasInput) {
                        sendInput(invocation.stdin().get());
                    }
                } catch (Throwable e) {
                    inputFailure = StdinBuffer.asIoException(e);
                    state.wake();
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

    /** Waits for {@code GO} first: until it has parsed the script, the command's shell could read the input as script. */
    private void sendInput(InputStream source) throws IOException {
        if (!awaitWhileRunning(Mark.GO)) {
            return;
        }
        input.readFrom(source);
        for (byte[] block = input.next(); block.length > 0; block = input.next()) {
            if (!sendBlock(block)) {
                return;
            }
        }
        if (!finished) {
            shell.send(state, "close\n");
        }
    }

    /** Returns whether the command took the block, and so may take another. */
    private boolean sendBlock(byte[] block) {
        shell.sendBlock(state, block);
        if (!awaitWhileRunning(Mark.TAKEN)) {
            return false;
        }
        int status = state.received(Mark.TAKEN).orElseThrow();
        // 1 means that the command has closed its input. Anything else has lost bytes that it still waits for.
        if (status > 1) {
            shell.onClosed("the process that passes input to the command was killed");
        }
        return status == 0;
    }

    private boolean awaitWhileRunning(Mark mark) {
        return state.await(() -> finished || state.received(mark).isPresent(), Long.MAX_VALUE)
                && !finished
                && invocation.stop().reason().isEmpty();
    }

    private Outcome exited() {
        if (state.received(Mark.NOCWD).isPresent()) {
            throw invocation.missingDirectory();
        }
        int status = state.received(Mark.END).orElseThrow();
        if (status != KILLED) {
            return new Outcome.Exited(status);
        }
        // A sandbox that is being killed may take the command first. Only one that still answers has outlived it.
        if (!shell.ask("memory", Mark.MEMORY)) {
            return connector.explainLoss(state.failure().orElseThrow());
        }
        return state.received(Mark.MEMORY).orElseThrow() > 0 ? new Outcome.OutOfMemory() : new Outcome.Exited(status);
    }

    /** Returns whether the guest confirmed that the tree is gone. If not, the state has a failure. */
    private boolean endTree(Predicate<String> onAnotherShell) {
        Thread.startVirtualThread(() -> shell.send(state, "stop\n"));
        BooleanSupplier confirmed =
                () -> state.ended() && state.received(Mark.STOPPED).isPresent();
        if (watchdog.await(state, confirmed, STOP_TIMEOUT.toNanos(), OptionalInt.of(sessionLeader()))) {
            return true;
        }
        boolean stuck = state.failure().isEmpty();
        shell.onClosed("the sandbox stopped answering, and the command may still be running");
        return stuck
                && onAnotherShell.test(
                        GuestScript.processTree().text() + "mikan_end_tree " + sessionLeader() + " " + tag);
    }
}
