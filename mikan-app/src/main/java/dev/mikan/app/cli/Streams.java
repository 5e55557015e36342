package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;

/** The process's standard streams. Results go to stdout, and all that mikan says about them to stderr. */
final class Streams {
    /** Unbuffered, and unlike {@code System.out} it reports a failed write. */
    static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);

    static final OutputStream ERR = new FileOutputStream(FileDescriptor.err);

    private static volatile String lineEnd = "\n";

    private Streams() {}

    /** Makes text UTF-8, whatever the locale. */
    static void install() {
        System.setOut(new PrintStream(OUT, true, UTF_8));
        System.setErr(new PrintStream(ERR, true, UTF_8));
    }

    /** One line on stderr. */
    static void say(String message) {
        System.err.print("mikan: " + Text.wholeLine(message.strip()) + lineEnd);
    }

    /** A terminal in raw mode adds no carriage return to a line, so {@link #say} then adds its own. */
    static void setRawMode(boolean raw) {
        lineEnd = raw ? "\r\n" : "\n";
    }

    /** Shows the events that a person at the command line should see. */
    static void show(Event event) {
        switch (event) {
            case Event.Warning warning -> say("warning: " + warning.message());
            case Event.Progress progress -> say(progress.message());
            // Temporary conversations come and go by the thousand.
            case Event.Deleted deleted
            when !deleted.conversation().isTemporary() ->
                say("Deleted " + Text.name(deleted.path().toString()));
            default -> {}
        }
    }

    /** Whether a write failed because the reader has gone, as in {@code mikan ... | head}. */
    static boolean isBrokenPipe(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ReaderGoneException) {
                return true;
            }
        }
        return false;
    }

    /** Passes a command's output on, byte for byte. */
    static void relay(Output stream, byte[] bytes) throws IOException {
        try {
            (stream == Output.STDOUT ? OUT : ERR).write(bytes);
        } catch (IOException e) {
            throw "Broken pipe".equals(e.getMessage()) ? new ReaderGoneException(e) : e;
        }
    }

    static boolean stdinIsTerminal() {
        return isTerminal(0);
    }

    static boolean stdoutIsTerminal() {
        return isTerminal(1);
    }

    /** {@code System.console()} cannot tell: it depends on both streams, and on the Java release. */
    private static boolean isTerminal(int descriptor) {
        try {
            return new ProcessBuilder("/bin/sh", "-c", "test -t " + descriptor)
                            .inheritIO()
                            .start()
                            .onExit()
                            .join()
                            .exitValue()
                    == 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static final class ReaderGoneException extends IOException {
        private static final long serialVersionUID = 1L;

        ReaderGoneException(IOException cause) {
            super(cause);
        }
    }
}
