package dev.mikan.spi;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/** Starts a plain {@code sh} in a guest, with no arguments and no terminal, and connects to its three streams. */
@FunctionalInterface
public interface ShellConnector {
    /**
     * Opens one shell. The receiver may be called before this returns.
     *
     * @throws IOException if the sandbox is not there now; it may be started and tried again
     * @throws MikanException if trying again cannot help
     */
    Channel open(Receiver receiver) throws IOException;

    /** Whether the guest is in a cgroup of its own, so that the kernel's count of memory kills there is about it. */
    default boolean hasOwnCgroup() {
        return false;
    }

    /**
     * Where the guest may have this release's build of mikan's helper. If it runs there, it supervises the commands, which
     * is faster than {@code sh} and takes less memory.
     */
    default Optional<String> helperPath() {
        return Optional.empty();
    }

    /** The outcome of a command whose shell went away. It may ask the engine, briefly, whether memory was the cause. */
    default Outcome explainLoss(String reason) {
        return new Outcome.Lost(reason);
    }

    /**
     * How long a running command's shell may leave a ping unanswered before it counts as lost. It is for a connection
     * that can die unnoticed, and needs a {@link #resumer}, without which there are no pings.
     */
    default Optional<Duration> silenceLimit() {
        return Optional.empty();
    }

    /** Only for a guest with a PID namespace of its own. Without one, a stopped shell is given up after a timeout. */
    default Optional<Resumer> resumer() {
        return Optional.empty();
    }

    /** Undoes a {@code kill -STOP -1}, by some way that needs none of the open shells. */
    @FunctionalInterface
    interface Resumer {
        /**
         * If a process of mikan's is stopped, sends CONT to all of the guest's processes. Otherwise it changes nothing,
         * because the guest may only be slow. It may block, and calls may overlap.
         *
         * @param sessionToKill a session, by its id in the guest, to send KILL to first
         */
        void resume(OptionalInt sessionToKill) throws IOException;
    }

    /** The way to an open shell. */
    interface Channel {
        /** Writes to its stdin and flushes. Calls never overlap, and may block. */
        void write(byte[] bytes, int offset, int length) throws IOException;

        /** Whether a write that blocks frees a virtual thread's carrier, as one to a socket does and one to a pipe does not. */
        default boolean suitsVirtualThreads() {
            return false;
        }

        /**
         * Whether the shell is known to be alive and waiting at this moment, without a word to it. If not, mikan pings it before
         * a command. It must not block.
         */
        default boolean isKnownToWait() {
            return false;
        }

        /** Closes the streams, so that the shell reads the end of its input. Sends no signal and does not block. */
        void close();
    }

    /** The way back. */
    interface Receiver {
        /**
         * Takes bytes, in order per stream. The array is valid only during the call. It blocks when the command's
         * reader is slow, which must slow this shell and no other.
         */
        void onBytes(Output stream, byte[] bytes, int offset, int length);

        /** The shell or the connection has ended. It may be called more than once. */
        void onClosed(String reason);

        /**
         * Whether a person waits for each byte. Such streams are few, so each may have a platform thread, which wakes
         * sooner than a virtual one.
         */
        default boolean isInteractive() {
            return false;
        }
    }
}
