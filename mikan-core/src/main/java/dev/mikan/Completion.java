package dev.mikan;

import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;

/**
 * The end of a streamed command.
 *
 * @param notices what the user should know beside the output, such as that the sandbox was replaced
 */
public record Completion(Outcome outcome, Duration duration, List<String> notices) {
    public Completion {
        notices = List.copyOf(notices);
    }

    /** The status, if the command ended by itself. */
    public OptionalInt exitCode() {
        return outcome instanceof Outcome.Exited exited ? OptionalInt.of(exited.code()) : OptionalInt.empty();
    }
}
