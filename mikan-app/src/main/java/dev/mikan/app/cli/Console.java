package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ChatMessage;
import dev.mikan.Completion;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Handles one line after another: as a chat command if it is one, and otherwise in the sandbox. */
final class Console {
    private static final Pattern EXIT = Pattern.compile("(?:exit|quit)(?:\\s+(\\d{1,3}))?");

    private final String mode;
    private final Sandbox sandbox;
    private final LineSource lines;
    private final CurrentDirectory directory;
    private volatile @Nullable Execution running;
    private volatile boolean ending;
    private volatile boolean midLine;

    Console(String mode, Sandbox sandbox, LineSource lines) {
        this.mode = mode;
        this.sandbox = sandbox;
        this.lines = lines;
        this.directory = new CurrentDirectory(sandbox.workingDirectory());
    }

    /** Returns the last line's exit code. */
    int run() throws IOException {
        lines.onInterrupt(this::interrupt);
        Shutdown.onSignal(this::end);
        if (lines.isInteractive()) {
            Streams.say("conversation " + sandbox.id() + " in " + mode + ". Try /pi-sandbox or /login; Ctrl-D leaves.");
        }
        int code = 0;
        while (!ending) {
            Optional<String> line = lines.read(Text.line(sandbox.id() + ":" + directory.path()) + "$ ");
            if (line.isEmpty()) {
                break;
            }
            Matcher exit = EXIT.matcher(line.get().strip());
            if (exit.matches()) {
                return exit.group(1) == null ? code : Integer.parseInt(exit.group(1));
            }
            if (!line.get().isBlank()) {
                code = handle(line.get());
            }
        }
        return code;
    }

    private int handle(String line) throws IOException {
        try {
            Optional<String> reply = sandbox.chat(new ChatMessage(line, true, true));
            if (reply.isEmpty()) {
                return execute(line);
            }
            Streams.relay(Output.STDOUT, (Text.escapeLines(reply.get()) + "\n").getBytes(UTF_8));
            return 0;
        } catch (MikanException e) {
            if (Streams.isBrokenPipe(e)) {
                throw e;
            }
            Streams.say(String.valueOf(e.getMessage()));
            if (e.kind() == MikanException.Kind.NOT_FOUND && directory.goBackToStart()) {
                // A script's later lines were written for the directory that is gone, and must not run elsewhere.
                ending = !lines.isInteractive();
                Streams.say(ending ? "The remaining lines were not run." : "Now in " + directory.path() + ".");
            }
            return ExitCodes.MIKAN_FAILED;
        }
    }

    private int execute(String line) throws IOException {
        midLine = false;
        Completion end;
        try (CurrentDirectory.Watch watch = directory.watch(line, this::show)) {
            Execution execution = sandbox.start(watch.command(), watch);
            running = execution;
            end = execution.await();
        } finally {
            running = null;
            if (midLine && lines.isInteractive()) {
                System.err.println();
            }
        }
        int code = ExitCodes.report(end);
        if (code != 0 && end.exitCode().isPresent() && lines.isInteractive()) {
            System.err.println("[exit " + code + "]");
        }
        return code;
    }

    private void show(Output stream, byte[] bytes) throws IOException {
        if (bytes.length > 0) {
            midLine = bytes[bytes.length - 1] != '\n';
            Streams.relay(stream, bytes);
        }
    }

    private void interrupt() {
        Execution execution = running;
        if (execution != null) {
            // The terminal has echoed ^C.
            midLine = true;
            execution.cancel();
        } else if (!lines.isInteractive()) {
            Shutdown.exit(ExitCodes.CANCELLED);
        }
    }

    private boolean end() {
        ending = true;
        Execution execution = running;
        if (execution != null) {
            execution.cancel();
        }
        return execution != null;
    }
}
