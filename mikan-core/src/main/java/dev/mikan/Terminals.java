package dev.mikan;

import java.util.List;

/**
 * A sandbox's terminals: programs on a pseudo-terminal, with the variables that its commands get. They belong to this
 * mikan process, and end with it. They need {@link Capability#TERMINALS}.
 */
public interface Terminals {
    /** The most that run at once in a conversation. One more is {@link MikanException.Kind#BUSY}. */
    int MAX_RUNNING = 16;

    /** Starts a program, and the sandbox if need be. */
    Terminal open(TerminalOptions options);

    /** Like {@link #open}, and attached before the program starts, so that none of its output is missed. */
    Terminal.Attachment openAttached(TerminalOptions options);

    /** The terminals that have not been closed, oldest first. Of those whose program has ended, the last 16 are kept for an hour. */
    List<Terminal> list();

    /** An unknown id is {@link MikanException.Kind#NOT_FOUND}. */
    Terminal get(String id);
}
