package dev.mikan.spi;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Output;
import dev.mikan.Signal;
import dev.mikan.internal.util.Text;
import java.io.InputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A command, ready to run.
 *
 * @param cwd an absolute path in the guest
 * @param env added to the guest's own environment; it may hold secrets
 * @param setup one line for {@code sh} to run after it has exported {@code env}, and before the script; or empty
 * @param stdin without it the command reads {@code /dev/null}
 * @param timeout the runner enforces it, from the moment that the command is sent
 * @param output may block, and is not called after the run returns
 */
public record Invocation(
        String script,
        String cwd,
        Map<String, String> env,
        String setup,
        Optional<InputStream> stdin,
        Optional<Duration> timeout,
        Sink output,
        StopSignal stop) {
    /** An invocation with no setup. */
    public Invocation(
            String script,
            String cwd,
            Map<String, String> env,
            Optional<InputStream> stdin,
            Optional<Duration> timeout,
            Sink output,
            StopSignal stop) {
        this(script, cwd, env, "", stdin, timeout, output, stop);
    }

    /** Takes output. The array is the caller's, and is valid only during the call. Calls may overlap across streams. */
    @FunctionalInterface
    public interface Sink {
        void accept(Output stream, byte[] bytes, int offset, int length);

        /** Present if the caller wants to hear when the command runs, which costs a little. A runner need not tell it. */
        default Optional<StartListener> startListener() {
            return Optional.empty();
        }
    }

    /** Hears that the command has entered its directory and runs. It must not block. */
    @FunctionalInterface
    public interface StartListener {
        /** {@code signals} sends a signal to the process group of the command, if that still runs. It does not block. */
        void onStart(int pid, Consumer<Signal> signals);
    }

    /** The directory could not be entered, so nothing of the command has run. */
    public static final class MissingDirectory extends MikanException {
        private static final long serialVersionUID = 1L;

        private MissingDirectory(String cwd) {
            super(
                    Kind.NOT_FOUND,
                    "The working directory " + Text.quoted(cwd)
                            + " does not exist in the sandbox, or cannot be entered. Create it, or name another.");
        }
    }

    /** The error for a {@code cwd} that cannot be entered. */
    public MikanException missingDirectory() {
        return new MissingDirectory(cwd);
    }

    /** Leaves the script and the variables out, because they hold secrets. */
    @Override
    public String toString() {
        return "Invocation[" + cwd + "]";
    }
}
