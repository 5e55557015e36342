package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.Sandbox;
import java.util.Optional;
import java.util.regex.Pattern;

/** Points a model from {@code bash} to {@code terminal}, where the mode has terminals. */
final class TerminalAdvice {
    /** The sentence in bash.json. */
    private static final String GENERAL = "There is no input: pass flags such as -y, or use the terminal tool.";

    /** What common programs print when they find no terminal, or no answer to a question. */
    private static final Pattern NEEDS_TERMINAL = Pattern.compile(
            "not a (tty|terminal)|terminal is required|no tty present|/dev/tty'?: no such device"
                    + "|EOF when reading a line|could not read (username|password)",
            Pattern.CASE_INSENSITIVE);

    private TerminalAdvice() {}

    /** The description of {@code bash}, as it holds for this sandbox. */
    static String describe(String general, Sandbox sandbox) {
        return ToolCall.mayHave(sandbox, Capability.TERMINALS)
                ? general
                : general.replace(GENERAL, "There is no terminal and no input, so pass flags such as -y.");
    }

    /** A note for the output of a command that failed, if it seems to have wanted a terminal. */
    static Optional<String> afterFailure(Sandbox sandbox, String output) {
        return NEEDS_TERMINAL.matcher(output).find() && ToolCall.mayHave(sandbox, Capability.TERMINALS)
                ? Optional.of("If it needs a terminal or an answer, run it with the terminal tool.")
                : Optional.empty();
    }
}
