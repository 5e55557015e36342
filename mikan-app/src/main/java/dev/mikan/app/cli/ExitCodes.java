package dev.mikan.app.cli;

import dev.mikan.Completion;
import dev.mikan.Outcome;

/** The exit codes that are mikan's own. */
final class ExitCodes {
    static final int FAILED = 1;
    static final int WRONG_USAGE = 2;
    static final int TIMED_OUT = 124;
    /** Replaces {@link #FAILED} in exec, shell and the console, where 1 could be the exit code of the command itself. */
    static final int MIKAN_FAILED = 125;

    static final int CANCELLED = 130;
    static final int KILLED = 137;
    static final int BROKEN_PIPE = 141;

    private ExitCodes() {}

    /** Prints a command's notices, and why it ended if it did not exit by itself. Returns mikan's exit code. */
    static int report(Completion end) {
        end.notices().forEach(Streams::say);
        return report(end.outcome());
    }

    /** Prints why a program ended, if it did not exit by itself. Returns mikan's exit code. */
    static int report(Outcome outcome) {
        return switch (outcome) {
            case Outcome.Exited exited -> exited.code();
            case Outcome.TimedOut ignored -> sayAndReturn(TIMED_OUT, "The command timed out, and was ended.");
            case Outcome.Cancelled ignored -> sayAndReturn(CANCELLED, "The command was cancelled.");
            case Outcome.OutOfMemory ignored ->
                sayAndReturn(
                        KILLED, "The sandbox's memory limit killed the command. Boost it, or raise sandbox.memory.");
            case Outcome.Lost lost ->
                sayAndReturn(MIKAN_FAILED, "The command was lost, and may have run in part: " + lost.reason());
        };
    }

    private static int sayAndReturn(int code, String message) {
        Streams.say(message);
        return code;
    }
}
