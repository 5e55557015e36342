package dev.mikan.internal.guest;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.internal.util.SnapshotText;
import java.io.OutputStream;

/** Runs mikan's own scripts in one sandbox: with no vault variables and no event, from the working directory. */
@FunctionalInterface
public interface GuestCommands {
    /** Runs a script to its end. If {@code stdout} fails, the script is ended and this throws. */
    Reply run(Command command, OutputStream stdout);

    /** How a script ended, with the start of its stderr as one line. */
    record Reply(Outcome outcome, String stderr) {
        /** The status, or -1 if it did not end by itself. */
        public int code() {
            return outcome instanceof Outcome.Exited exited ? exited.code() : -1;
        }

        /** Adds the cure if the shell did not find a program, which a command may have deleted. */
        public Reply withWayOutIfToolIsMissing() {
            return code() > 0 && stderr.endsWith("not found")
                    ? new Reply(outcome, stderr + ". " + SnapshotText.WAY_OUT)
                    : this;
        }

        /** Throws unless it exited with 0. {@code action} follows "Could not", such as "read 'a.txt'". */
        public void check(String action) {
            if (code() != 0) {
                String cause = outcome instanceof Outcome.Lost lost
                        ? lost.reason()
                        : stderr.isEmpty() ? "the sandbox answered " + (code() < 0 ? outcome.label() : code()) : stderr;
                boolean denied = stderr.contains("Permission denied") || stderr.contains("Read-only file system");
                throw new MikanException(
                        denied ? Kind.DENIED : Kind.UNAVAILABLE,
                        "Could not " + action + ": " + cause + (cause.endsWith(".") ? "" : "."));
            }
        }
    }
}
