package dev.mikan;

import java.time.Instant;
import java.util.Locale;

/**
 * Something that runs in a sandbox now.
 *
 * @param id the job's or the terminal's; empty for a command
 * @param command with vault values masked; empty for a terminal's shell
 */
public record Activity(ConversationId conversation, Kind kind, String id, String command, Instant started) {
    /** Later releases may add more, so give a switch a default. */
    public enum Kind {
        COMMAND,
        JOB,
        TERMINAL;

        /** The name used in JSON and listings. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
