package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import dev.mikan.spi.StopSignal;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Turns commands into invocations of a sandbox's runner. It starts nothing, and takes no lock. */
final class Guest {
    private static final int MAX_STDERR_BYTES = 2048;
    private static final Duration MEND_TIMEOUT = Duration.ofSeconds(30);

    private final Runner runner;
    private final String workingDirectory;
    private final boolean makesDirectory;
    private final boolean keepsUnreadInput;
    private final Consumer<String> notices;

    /**
     * @param makesDirectory whether a missing working directory is made again. In a sandbox, that would hide a missing mount.
     * @param keepsUnreadInput whether a command that could not start has left its stdin untouched
     */
    Guest(
            Runner runner,
            String workingDirectory,
            boolean makesDirectory,
            boolean keepsUnreadInput,
            Consumer<String> notices) {
        this.runner = runner;
        this.workingDirectory = workingDirectory;
        this.makesDirectory = makesDirectory;
        this.keepsUnreadInput = keepsUnreadInput;
        this.notices = notices;
    }

    /** For mikan's own scripts that need nothing of the conversation's directory, which a command may have broken. */
    static GuestCommands scriptsAtRoot(Runner runner) {
        return new Guest(runner, "/", false, false, notice -> {}).scripts(Map.of(), new StopSignal());
    }

    /** The way to start the helper, in a mode that declares terminals or ports. */
    static ShellConnector shells(Runner runner) {
        return runner.connector()
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.UNSUPPORTED,
                        "This mode declares terminals or ports, but its Runner has no connector(). Add one."));
    }

    static String resolve(String workingDirectory, Optional<String> cwd) {
        return cwd.map(path -> path.startsWith("/") ? path : workingDirectory + "/" + path)
                .orElse(workingDirectory);
    }

    /** Takes only the input and the timeout from {@code command}, and the rest from {@code prepared}. */
    Outcome run(Command command, PreparedCommand prepared, Invocation.Sink output, StopSignal stop) {
        String cwd = resolve(workingDirectory, prepared.cwd());
        var invocation = new Invocation(
                prepared.script(),
                cwd,
                prepared.variables(),
                prepared.setup(),
                command.stdin(),
                command.timeout(),
                output,
                stop);
        try {
            return runner.run(invocation);
        } catch (Invocation.MissingDirectory e) {
            // Another command may have mended it meanwhile, so this one is tried again in any case.
            mendWorkingDirectory();
            if (invocation.stdin().isPresent() && !keepsUnreadInput) {
                throw e;
            }
            return runner.run(invocation);
        }
    }

    /** After {@code chmod 644 .} or {@code rm -r $PWD} no command could run, not even the one that would undo it. */
    private void mendWorkingDirectory() {
        if (workingDirectory.equals("/")) {
            return;
        }
        mend(
                "[ -d \"$d\" ] && ! cd \"$d\" && chmod u+rwx \"$d\"",
                "The working directory could not be entered, so its owner was given back all permissions on it.");
        if (makesDirectory) {
            mend(
                    "[ ! -d \"$d\" ] && mkdir -p \"$d\"",
                    "The working directory had been deleted, so it was made again, empty.");
        }
    }

    private void mend(String script, String notice) {
        Command mend = Command.of("d=" + Command.quote(workingDirectory) + "; " + script)
                .withTimeout(MEND_TIMEOUT);
        if (scriptsAtRoot(runner).run(mend, OutputStream.nullOutputStream()).code() == 0) {
            notices.accept(notice);
        }
    }

    /** Runs mikan's own scripts. Raising {@code cancel} ends them all; one script's timeout ends only that script. */
    GuestCommands scripts(Map<String, String> variables, StopSignal cancel) {
        return (command, stdout) -> {
            var stop = new StopSignal();
            cancel.onRaise(() -> stop.raise(new Outcome.Cancelled()));
            var stderr = new HeadAndTail(MAX_STDERR_BYTES);
            var pump = new OutputPump((stream, bytes) -> stdout.write(bytes), stop);
            Invocation.Sink output = (stream, bytes, offset, length) -> {
                if (stream == Output.STDOUT) {
                    pump.accept(stream, bytes, offset, length);
                } else {
                    stderr.add(bytes, offset, length);
                }
            };
            Outcome outcome = run(command, PreparedCommand.plain(command, variables), output, stop);
            return new GuestCommands.Reply(
                    pump.finish() ? outcome : new Outcome.Cancelled(), Text.line(new String(stderr.bytes(), UTF_8)));
        };
    }
}
