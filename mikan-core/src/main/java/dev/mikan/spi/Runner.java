package dev.mikan.spi;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import java.util.Optional;

/** Runs commands in one sandbox, many at once. Every mode that can open a stream to {@code sh} gets one from {@link BackendContext#shellPools}. */
public interface Runner extends AutoCloseable {
    /**
     * Runs a command and waits for its end. The calling thread is never interrupted.
     *
     * @throws NotStartedException if the sandbox could not be reached and the command cannot have begun
     * @throws MikanException if the directory is missing, stdin failed, or the guest lacks a tool
     */
    Outcome run(Invocation invocation);

    /** Gets ready for a command, and throws like {@link #run}. */
    void warm();

    /**
     * Whether the sandbox has been within reach without a break since the last {@link #reset()}, which proves that it
     * has not been stopped or replaced. Makes no call.
     */
    boolean connected();

    /**
     * The way to more shells in the same sandbox, which terminals and ports need. It stays usable after this runner is
     * closed. A runner from {@link BackendContext#shellPools} has one.
     */
    default Optional<ShellConnector> connector() {
        return Optional.empty();
    }

    /** Lets go of what idle commands hold open. Running commands go on, and the runner stays usable. */
    void reset();

    /** Closes the runner of the {@link Spares spare} that this sandbox was, and keeps its open connections if it can. */
    default void takeOver(Runner other) {
        other.close();
    }

    @Override
    void close();
}
