package dev.mikan.app.cli;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Turns a failure into one line on stderr and an exit code. */
final class Failures {
    private Failures() {}

    static int undecodableArguments() {
        Streams.say("An argument is not valid UTF-8, or Java was started without a UTF-8 locale. Pass binary data on"
                + " stdin, and start mikan through its own script.");
        return ExitCodes.WRONG_USAGE;
    }

    /** Prints the failure and returns {@code code}. For a broken pipe it prints nothing and returns 141. */
    static int failed(Exception failure, int code) {
        if (Streams.isBrokenPipe(failure)) {
            return ExitCodes.BROKEN_PIPE;
        }
        if (failure instanceof MikanException) {
            Streams.say(String.valueOf(failure.getMessage()));
        } else if (failure instanceof IOException || failure instanceof UncheckedIOException) {
            Streams.say("Input or output failed: " + Text.clause(failure) + ".");
        } else {
            Streams.say("Internal error: " + Text.clause(failure.toString())
                    + ". Please report it, with the stack trace that MIKAN_DEBUG=1 prints.");
        }
        if (System.getenv("MIKAN_DEBUG") != null) {
            failure.printStackTrace(System.err);
        }
        return code;
    }
}
