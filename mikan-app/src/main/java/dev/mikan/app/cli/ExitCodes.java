package dev.mikan.app.cli;

import dev.mikan.Completion;
import dev.mikan.Outcome;

/** The exit codes that are mikan's own. */
final class ExitCodes {
    static final int FAILED = 1;
    static final int WRONG_USAGE = 2;
    static final int TIMED_OUT = 124;
    /** In place of {@link #FAILED} wherever a command's own code passes through. */
    static final int MIKAN_FAILED = 125;

    static final int CANCELLED = 130;
    static final int KILLED = 137;
    static final int BROKEN_PIPE = 141;

    private ExitCodes() {}

    /** Prints a command's notices, and why it ended unless that was by itself. Returns the code for that end. */
    static int report(Completion end) {
        end.notices().forEach(Streams::say);
        return switch (end.outcome()) {
            case Outcome.Exited exited -> exited.code();
            case Outcome.TimedOut ignored -> saying(TIMED_OUT, "The command timed out, and was ended.");
            case Outcome.Cancelled ignored -> saying(CANCELLED, "The command was cancelled.");
            case Outcome.OutOfMemory ignored ->
                saying(KILLED, "The sandbox's memory limit killed the command. Boost it, or raise sandbox.memory.");
            case Outcome.Lost lost ->
                saying(MIKAN_FAILED, "The command was lost, and may have run in part: " + lost.reason());
        };
    }

    private static int saying(int code, String message) {
        Streams.say(message);
        return code;
    }
}
