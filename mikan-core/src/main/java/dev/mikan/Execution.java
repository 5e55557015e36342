package dev.mikan;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/** A command that was started and may still be running. */
public interface Execution {
    /** Asks for the command's process tree to be ended: TERM, then KILL after 2 s. Returns at once. */
    void cancel();

    /**
     * Waits until the command has ended and its output is delivered. An interrupt cancels the command; the wait then
     * goes on to its end, and the thread stays interrupted.
     *
     * @throws MikanException if the command could not be started, or its stdin or listener failed
     */
    Completion await();

    /** Like {@link #await()}, but gives up after {@code limit} and leaves the command running. */
    Optional<Completion> await(Duration limit);

    /**
     * Waits until the command runs, but no longer than {@code limit}. An interrupt cancels it.
     *
     * @return the process id of its shell, as the sandbox sees it. It is empty if the command still waits, if it has ended
     *     without running, and in a mode without {@link Capability#STREAMING}.
     */
    default OptionalLong awaitPid(Duration limit) {
        return OptionalLong.empty();
    }

    /**
     * Sends a signal to the command's process group, and returns at once.
     *
     * @return false if nothing was sent, because the command has ended or has no {@linkplain #awaitPid process id}
     */
    default boolean signal(Signal signal) {
        return false;
    }
}
