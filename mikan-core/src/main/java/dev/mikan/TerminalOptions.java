package dev.mikan;

import java.util.Map;
import java.util.Optional;

/** What to run on a new terminal. Immutable: each {@code with} method returns a copy. */
public final class TerminalOptions {
    /** Holds the script, the directory and the variables, and checks them. An empty script stands for the shell. */
    private final Command command;

    private final TerminalSize size;

    private TerminalOptions(Command command, TerminalSize size) {
        this.command = command;
        this.size = size;
    }

    /** The interactive shell that {@code sandbox.shell} names. */
    public static TerminalOptions shell() {
        return of("");
    }

    /** A string for that shell. A blank one is the shell itself. */
    public static TerminalOptions of(String script) {
        return new TerminalOptions(Command.of(script), TerminalSize.DEFAULT);
    }

    /** As {@link Command#withCwd}. */
    public TerminalOptions withCwd(String directory) {
        return new TerminalOptions(command.withCwd(directory), size);
    }

    /** As {@link Command#withEnv(Map)}. {@code TERM} is {@code xterm-256color} unless it is set here. */
    public TerminalOptions withEnv(Map<String, String> variables) {
        return new TerminalOptions(command.withEnv(variables), size);
    }

    public TerminalOptions withSize(TerminalSize initial) {
        return new TerminalOptions(command, initial);
    }

    /** Empty for the shell. */
    public Optional<String> script() {
        return Optional.of(command.script()).filter(script -> !script.isBlank());
    }

    public Optional<String> cwd() {
        return command.cwd();
    }

    public Map<String, String> env() {
        return command.env();
    }

    public TerminalSize size() {
        return size;
    }
}
