package dev.mikan;

import java.time.Duration;
import java.util.Optional;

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
}
