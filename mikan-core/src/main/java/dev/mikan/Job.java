package dev.mikan;

import java.time.Instant;
import java.util.Locale;
import java.util.OptionalInt;

/**
 * A background command.
 *
 * @param command the start of its text, with vault values masked
 * @param exitCode present once it has {@link State#EXITED}
 * @param outputBytes how much it has written so far
 */
public record Job(String id, String command, State state, OptionalInt exitCode, Instant started, long outputBytes) {
    /** Where a job stands. */
    public enum State {
        RUNNING,
        EXITED,
        /** Ended by {@link Jobs#kill}. */
        KILLED,
        /** Gone with no status, as when its sandbox stopped. */
        LOST;

        /** The name used in JSON and listings. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
