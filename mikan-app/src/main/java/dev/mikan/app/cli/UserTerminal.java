package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.TerminalSize;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jline.utils.Signals;

/**
 * The terminal on mikan's stdin and stdout, in raw mode until it is closed. Closing puts it back as it was.
 *
 * <p>It uses {@code stty}, which restores every setting exactly. JLine's terminal would close itself on a signal, while
 * the program's output is still arriving.
 */
final class UserTerminal implements AutoCloseable {
    private static final Pattern ROWS_AND_COLUMNS = Pattern.compile("([1-9]\\d{0,4}) ([1-9]\\d{0,4})");

    private final InputStream keys = new FileInputStream(FileDescriptor.in);
    private final ScreenModes modes = new ScreenModes();
    private final String savedSettings;
    private volatile boolean closed;

    private UserTerminal(String savedSettings) {
        this.savedSettings = savedSettings;
    }

    /** From here on every key, Ctrl-C included, is plain input, and output is shown as it is. */
    static UserTerminal enterRawMode() throws IOException {
        var terminal = new UserTerminal(stty("-g"));
        try {
            var unused = stty("raw", "-echo", "-iexten");
        } catch (IOException e) {
            terminal.close();
            throw e;
        }
        Streams.setRawMode(true);
        return terminal;
    }

    /** The window's size. A terminal that has none, such as a serial line, gets the default. */
    static TerminalSize size() throws IOException {
        Matcher size = ROWS_AND_COLUMNS.matcher(stty("size"));
        return size.matches()
                ? TerminalSize.nearest(Integer.parseInt(size.group(2)), Integer.parseInt(size.group(1)))
                : TerminalSize.DEFAULT;
    }

    /** Runs the action on a new thread whenever the window changes its size. */
    static void onResize(Runnable action) {
        var unused = Signals.register("WINCH", action);
    }

    /** Waits for input, and returns its length, or -1 if the terminal has gone. */
    int read(byte[] buffer) {
        try {
            return keys.read(buffer);
        } catch (IOException hungUp) {
            return -1;
        }
    }

    /** Shows a program's output. After {@link #close()} it shows nothing. */
    synchronized void write(byte[] output, int length) throws IOException {
        if (!closed) {
            Streams.OUT.write(output, 0, length);
            modes.watch(output, length);
        }
    }

    /** After {@link #close()}, ends a line that the program left unfinished, so that a message starts on its own. */
    synchronized void finishLine() {
        if (modes.isMidLine()) {
            System.out.println();
        }
    }

    @Override
    public void close() {
        // Set before the lock is taken, so that a flood of output cannot keep the lock.
        closed = true;
        synchronized (this) {
            try {
                try {
                    Streams.OUT.write(modes.reset().getBytes(UTF_8));
                } finally {
                    Streams.setRawMode(false);
                    var unused = stty(savedSettings);
                }
            } catch (IOException e) {
                Streams.say("Could not restore the terminal: " + e.getMessage() + ". Run 'reset'.");
            }
        }
    }

    private static String stty(String... arguments) throws IOException {
        var command = new ArrayList<>(List.of("stty"));
        command.addAll(List.of(arguments));
        Process stty = new ProcessBuilder(command)
                .redirectInput(ProcessBuilder.Redirect.INHERIT)
                .redirectErrorStream(true)
                .start();
        try (InputStream output = stty.getInputStream()) {
            String said = new String(output.readAllBytes(), UTF_8).strip();
            if (stty.onExit().join().exitValue() != 0) {
                throw new IOException(said.isEmpty() ? "stty failed" : said);
            }
            return said;
        }
    }
}
