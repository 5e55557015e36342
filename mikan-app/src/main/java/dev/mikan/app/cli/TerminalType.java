package dev.mikan.app.cli;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Chooses what a program in the sandbox is told about the user's terminal. */
final class TerminalType {
    /**
     * The types in the basic terminfo set of Debian and Alpine. With another, such as {@code xterm-kitty}, most programs
     * in a sandbox would find no description, so it is better off with the default of {@code xterm-256color}.
     */
    private static final Pattern COMMON_TYPES =
            Pattern.compile("(xterm|screen|tmux)(-256color)?|linux|rxvt|vt(100|102|220)|ansi|dumb");

    private TerminalType() {}

    /** Those of the user's {@code TERM} and {@code COLORTERM} that are worth passing on. */
    static Map<String, String> variables(Map<String, String> user) {
        var variables = new HashMap<String, String>();
        String type = user.getOrDefault("TERM", "");
        if (COMMON_TYPES.matcher(type).matches()) {
            variables.put("TERM", type);
        }
        String colours = user.getOrDefault("COLORTERM", "");
        if (!colours.isEmpty()) {
            variables.put("COLORTERM", colours);
        }
        return variables;
    }
}
