package dev.mikan;

import java.io.OutputStream;
import java.util.List;

/**
 * A sandbox's background commands. They are kept in the sandbox, so any mikan process finds them. Starting one deletes
 * those that exited or were killed, but for the last 100.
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

    /** Streams the job's stdout and stderr, merged, from byte {@code offset} on. Returns the next offset. */
    long output(String id, long offset, OutputStream target);

    /** Ends the job's process tree, if it still runs: TERM, then KILL after 2 s. Its output stays. */
    Job kill(String id);
}
