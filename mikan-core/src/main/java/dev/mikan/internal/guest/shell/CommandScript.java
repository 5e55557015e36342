package dev.mikan.internal.guest.shell;

import dev.mikan.Command;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.spi.Invocation;
import java.util.Map;

/** What a fresh {@code sh -s} reads in order to behave as {@code sh -c COMMAND} would. */
public final class CommandScript {
    /** Tags a command's descendants, so that they can be found when it is cancelled. */
    private static final String TAG_VARIABLE = "MIKAN_COMMAND_ID";

    /** Keeps the shell from reading the command's input as more script, and stays out of a {@code set -x} trace. */
    static final String SUFFIX = "; { mikan_status=$?; set +x; } 2>/dev/null; exit \"$mikan_status\"; }\n";

    private CommandScript() {}

    /** A script that reads no input, and sends both of its outputs to descriptor 4. */
    public static String forJob(PreparedCommand command, String tag) {
        return of("exec </dev/null >&4 2>&4 4>&-; ", command.variables(), command.setup(), command.script(), tag);
    }

    /** A script for a shell that does not read it from stdin, which is left to the command. */
    public static String keepingStdin(Invocation invocation, String tag) {
        return of("", invocation.env(), invocation.setup(), invocation.script(), tag);
    }

    /** The same for a command that is prepared, and whose directory has been entered. */
    public static String keepingStdin(PreparedCommand command, String tag) {
        return of("", command.variables(), command.setup(), command.script(), tag);
    }

    /** The braces make the shell parse all of it before running any, so a script that is cut short does nothing. */
    private static String of(String preamble, Map<String, String> env, String setup, String command, String tag) {
        return prefix(preamble, env, setup) + body(command, tag) + SUFFIX;
    }

    /**
     * The part that does not depend on the command. It uses {@code command export}, because a plain {@code export} ends
     * the shell at a read-only name, such as bash's {@code UID}.
     */
    static String prefix(String preamble, Map<String, String> env, String setup) {
        var script = new StringBuilder("{ ").append(preamble).append("{ :");
        env.forEach((name, value) ->
                script.append("; command export ").append(name).append('=').append(Command.quote(value)));
        script.append(setup.isEmpty() ? "" : "; " + setup);
        return script.append("; } 2>/dev/null; export " + TAG_VARIABLE + "=").toString();
    }

    static String body(String command, String tag) {
        // The space keeps bash's eval from taking a command that begins with a hyphen for an option.
        return tag + "; eval " + Command.quote(" " + command);
    }
}
