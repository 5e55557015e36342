package dev.mikan.internal.guest.terminals;

import dev.mikan.Command;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.guest.environment.ShellHandover;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.internal.guest.shell.CommandScript;
import dev.mikan.internal.util.Hex;

/** The scripts that start a terminal's program. As with a command, neither it nor a variable is in an argument list. */
public final class TerminalScript {
    /**
     * A program such as a debugger handles Ctrl-C and goes on. Bash then waits for it, but dash and busybox would die at
     * once and take the terminal with them. With the trap they end when the program has.
     */
    private static final String OUTLAST_CTRL_C = "[ \"${BASH_VERSION-}\" ] || trap exit INT; ";

    private TerminalScript() {}

    /** The terminal's program as a command, for the shell that {@code sandbox.shell} names. */
    public static Command command(TerminalOptions options, String shell) {
        Command command = options.script()
                .map(script -> Command.of(OUTLAST_CTRL_C + script).withShell(shell))
                .orElseGet(() -> Command.of(ShellHandover.interactive(shell)))
                .withEnv("TERM", "xterm-256color")
                .withEnv(options.env());
        return options.cwd().map(command::withCwd).orElse(command);
    }

    /** For {@link GuestTerminal#start}. It enters {@code cwd}, sets the variables, and becomes the helper. */
    public static String launch(PreparedCommand command, String cwd, TerminalSize size) {
        String helper = HelperLauncher.EXEC + "terminal " + size.columns() + " " + size.rows() + " \"$mikan_sh\"";
        var wrapped = new PreparedCommand(
                command.cwd(),
                command.variables(),
                command.setup(),
                ShellHandover.runThrough(helper, command.script()));
        // The helper searches no PATH, and busybox gives a name and no path for its own shell.
        return "mikan_sh=$(command -v sh); case $mikan_sh in /*) ;; *) mikan_sh=/bin/sh;; esac\n"
                + "cd " + Command.quote(cwd) + " || mikan_refuse >/dev/null\n"
                + CommandScript.keepingStdin(wrapped, Hex.random(8));
    }
}
