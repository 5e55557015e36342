package dev.mikan;

import java.io.OutputStream;
import java.time.Duration;
import java.util.List;

/**
 * A sandbox's background commands. They are kept in the sandbox, so any mikan process finds them. Starting one deletes
 * those that exited or were killed, but for the last 100.
 *
 * <p>Past {@code sandbox.jobOutput}, a job keeps the start and the latest part of its output. Offsets go on counting all
 * of it.
 */
public interface Jobs {
    /** Starts a job under a new id. The command may have a directory and variables, but no stdin or timeout. */
    Job start(Command command);

    /** Starts a job under {@code id}: up to 64 letters, digits, '-' and '_'. It replaces an ended job of that id. */
    Job start(String id, Command command);

    /** All jobs, oldest first. */
    List<Job> list();

    /** The job as it is now. An unknown id is {@link MikanException.Kind#NOT_FOUND}. */
    Job get(String id);

    /**
     * Streams the job's stdout and stderr, merged, from byte {@code offset} on. Returns the next offset. In place of
     * output that was dropped, it writes a line that begins with {@code [mikan:} and says so.
     */
    long output(String id, long offset, OutputStream target);

    /** Like {@link #output(String, long, OutputStream)}, but only up to the offset {@code end}. */
    default long output(String id, long offset, long end, OutputStream target) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Jobs do not implement output() with an end.");
    }

    /**
     * Streams one unbroken stretch of the output, from {@code offset} up to {@code end}, and adds nothing to it. It stops
     * where output was dropped. If {@code offset} itself was dropped, it begins at the next byte that is kept.
     */
    default JobOutput read(String id, long offset, long end, OutputStream target) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Jobs do not implement read().");
    }

    /**
     * Waits until the job has written more than {@code offset} bytes or has ended, but no longer than {@code limit}. An
     * interrupt ends the wait, and the thread stays interrupted. The job goes on either way.
     *
     * @return the job as it was last seen
     * @throws MikanException if the sandbox is stopped, removed or purged meanwhile
     */
    default Job await(String id, long offset, Duration limit) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Jobs do not implement await().");
    }

    /** Ends the job's process tree, if it still runs: TERM, then KILL after 2 s. Its output stays. */
    Job kill(String id);

    /**
     * Sends a signal to the job's process group, if it still runs. {@link Signal#KILL} is the same as {@link #kill}.
     *
     * @return the job as it was just afterwards
     */
    default Job signal(String id, Signal signal) {
        throw new MikanException(MikanException.Kind.UNSUPPORTED, "These Jobs do not implement signal().");
    }
}
