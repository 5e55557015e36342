package dev.mikan.internal.guest.environment;

import dev.mikan.Command;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * A command as a guest's {@code sh} runs it: enter {@code cwd}, export the variables, run {@code setup}, run {@code
 * script}.
 *
 * @param cwd absolute, or relative to the working directory
 * @param setup one line that is the same for most commands, so that an open shell can keep it
 */
public record PreparedCommand(Optional<String> cwd, Map<String, String> variables, String setup, String script) {
    /** One of mikan's own scripts, for {@code sh} with no defaults. The command's variables win. */
    public static PreparedCommand plain(Command command, Map<String, String> variables) {
        var all = new LinkedHashMap<>(variables);
        all.putAll(command.env());
        return new PreparedCommand(command.cwd(), all, "", command.script());
    }

    /** Leaves everything out, because it holds secrets. */
    @Override
    public String toString() {
        return "PreparedCommand";
    }
}
