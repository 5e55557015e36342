package dev.mikan.internal.guest.environment;

import dev.mikan.Command;

/**
 * Scripts that have {@code sh} hand a command to another shell. The choice is made in the guest, for each command, so a
 * bash that was installed a moment ago is used.
 *
 * <p>The command travels in variables, which the new shell unsets. It is therefore in no argument list: other users
 * cannot read it, and {@code pkill -f} does not match the shell that runs it.
 */
public final class ShellHandover {
    /** Linux passes at most 128 KiB in one variable, and a char takes up to three bytes. */
    private static final int CHARS_PER_VARIABLE = 40_000;

    private ShellHandover() {}

    /** A script that prints the shell's path, or fails. For a shell of its own, busybox gives a name and no path. */
    public static String find(String shell) {
        return shell.equals(Command.AUTO_SHELL)
                ? "command -v bash || command -v sh"
                : "p=$(command -v " + shell
                        + ") && case $p in */*) [ -f \"$p\" ] && [ -x \"$p\" ];; esac && echo \"$p\"";
    }

    /** A script that runs {@code script} in {@code shell}, which has passed {@link Command#withShell}. */
    static String run(String shell, String script) {
        if (shell.equals(Command.DEFAULT_SHELL)) {
            return script;
        }
        InVariables carried = InVariables.of(script);
        boolean auto = shell.equals(Command.AUTO_SHELL);
        String program = auto ? "bash" : shell;
        // Started from sshd, or with a socket as its input, bash would read ~/.bashrc.
        String options = program.equals("bash") || program.endsWith("/bash") ? " --norc" : "";
        return carried.assignments() + "; if command -v " + program + " >/dev/null; then export" + carried.names()
                + "; exec " + program + options + " -c '" + carried.evaluate() + "'; fi; "
                + (auto ? carried.evaluate() : refuseMissing(program));
    }

    /** A script that runs {@code script} in the shell that {@code line} starts once {@code -c} and a string follow it. */
    public static String runThrough(String line, String script) {
        InVariables carried = InVariables.of(script);
        return carried.assignments() + "; export" + carried.names() + "; " + line + " -c '" + carried.evaluate() + "'";
    }

    /** A script that becomes {@code shell}, to read commands from its terminal. A login shell would reset {@code PATH}. */
    public static String interactive(String shell) {
        boolean auto = shell.equals(Command.AUTO_SHELL);
        String program = auto ? "bash" : shell;
        return "command -v " + program + " >/dev/null && exec " + program + "; "
                + (auto ? "exec sh" : refuseMissing(program));
    }

    private static String refuseMissing(String program) {
        return "echo mikan: the shell " + program
                + " is not installed here. Install it, or choose another. >&2; exit 127";
    }

    /** A script that is carried in variables: how to set them, their names, and how to run it and unset them. */
    private record InVariables(String assignments, String names, String evaluate) {
        static InVariables of(String script) {
            var assignments = new StringBuilder();
            var values = new StringBuilder();
            var names = new StringBuilder();
            for (int part = 0, start = 0; part == 0 || start < script.length(); part++) {
                int end = Math.min(script.length(), start + CHARS_PER_VARIABLE);
                end -= end < script.length() && Character.isLowSurrogate(script.charAt(end)) ? 1 : 0;
                String name = "MIKAN_" + part;
                assignments.append(name + "=" + Command.quote(script.substring(start, end)) + " ");
                values.append('$').append(name);
                names.append(' ').append(name);
                start = end;
            }
            // The space keeps eval from taking a command that begins with a hyphen for an option.
            String evaluate = "mikan_script=" + values + "; unset" + names + "; eval \" $mikan_script\"";
            return new InVariables(assignments.toString(), names.toString(), evaluate);
        }
    }
}
