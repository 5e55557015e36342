package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.TerminalSize;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** The tool {@code terminal}. */
final class TerminalTool implements ToolCall.Handler {
    /** Larger than the default, so that fewer lines wrap or scroll away. */
    private static final TerminalSize SIZE = new TerminalSize(120, 40);

    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(5);
    private static final String NO_TERMINALS = "No terminal is open. Start one with the action open.";

    @Override
    public boolean isOffered(Sandbox sandbox) {
        return ToolCall.mayHave(sandbox, Capability.TERMINALS);
    }

    @Override
    public ToolResult handle(ToolCall call) {
        if (!isOffered(call.sandbox())) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "This sandbox's mode lacks TERMINALS. Use bash, with flags such as -y or with the answers piped in.");
        }
        RequestFields arguments = call.arguments();
        TerminalInput input = TerminalInput.of(arguments.text("text").orElse(""), arguments.list("keys"), call.mask());
        Optional<String> command = arguments.text("command");
        command.ifPresent(script -> TerminalInput.refuseLabels(script, call.mask()));
        Duration limit = call.waitLimit().orElse(DEFAULT_WAIT);
        String action = action(arguments, input);
        if (action.equals("open")) {
            return open(call, command.orElse(""), input, limit);
        }
        if (!action.equals("send") && (command.isPresent() || !input.isEmpty())) {
            throw new MikanException(
                    Kind.INVALID,
                    "The action " + action
                            + " takes no command, text or keys, so nothing was done. To type, use send.");
        }
        List<Terminal> all = call.sandbox().terminals().list();
        if (action.equals("list")) {
            return call.done(all.isEmpty() ? NO_TERMINALS : describe(all));
        }
        Optional<Terminal> chosen = choose(call, all);
        if (chosen.isEmpty()) {
            return offer(call, all);
        }
        Terminal terminal = chosen.get();
        TerminalHistory history = TerminalHistory.of(call.sandbox(), terminal);
        return switch (action) {
            case "send" -> send(call, terminal, history, withCommand(call, terminal, input), limit);
            case "read" -> read(call, terminal, history, limit);
            default -> close(call, terminal, history);
        };
    }

    private static String action(RequestFields arguments, TerminalInput input) {
        if (arguments.has("action")) {
            return arguments.choice("action", "open", "send", "read", "close", "list");
        }
        if (arguments.has("command")) {
            return arguments.has("id") ? "send" : "open";
        }
        return !input.isEmpty() ? "send" : arguments.has("id") || arguments.has("wait") ? "read" : "list";
    }

    /**
     * With no id, it is the only terminal. One whose program has ended does not count once the model knows that. Before
     * then, input that is meant for it must not reach another.
     */
    private static Optional<Terminal> choose(ToolCall call, List<Terminal> all) {
        Optional<String> id = call.arguments().text("id").map(String::strip);
        List<Terminal> candidates = all.stream()
                .filter(terminal -> id.map(terminal.id()::equals)
                        .orElseGet(() -> all.size() == 1
                                || !TerminalHistory.of(call.sandbox(), terminal).sawEnd()))
                .toList();
        return candidates.size() == 1 ? Optional.of(candidates.getFirst()) : Optional.empty();
    }

    private static ToolResult offer(ToolCall call, List<Terminal> all) {
        String problem = call.arguments()
                .text("id")
                .map(id -> "There is no terminal " + Text.quoted(call.mask().apply(id)) + ", so nothing was done. ")
                .orElse(all.isEmpty() ? "" : "The field 'id' is missing, so nothing was done. ");
        String way = all.isEmpty() ? NO_TERMINALS : "Give the id of one of these:\n" + describe(all);
        return ToolResult.of(call.mask().apply(problem + way), true);
    }

    /** A {@code command} that comes with {@code send} is a line to submit, unless it repeats what the terminal runs. */
    private static TerminalInput withCommand(ToolCall call, Terminal terminal, TerminalInput input) {
        Optional<String> command = call.arguments().text("command");
        if (command.isEmpty() || (!input.isEmpty() && command.get().equals(terminal.command()))) {
            return input;
        }
        if (!input.text().isEmpty()) {
            throw new MikanException(
                    Kind.INVALID, "The action send got both command and text, so nothing was typed. Give only text.");
        }
        return TerminalInput.of(
                command.get().stripTrailing(), input.keys().isEmpty() ? List.of("Enter") : input.keys(), call.mask());
    }

    private static ToolResult open(ToolCall call, String command, TerminalInput input, Duration limit) {
        Terminal terminal =
                call.sandbox().terminals().open(TerminalOptions.of(command).withSize(SIZE));
        TerminalHistory history = TerminalHistory.of(call.sandbox(), terminal);
        if (input.isEmpty()) {
            return show(call, terminal, history, input, new TerminalWait(terminal, limit).forOutput(0));
        }
        // Input waits for the first prompt, because many programs discard what was typed before that.
        Duration half = limit.dividedBy(2);
        var start = new TerminalWait(terminal, half);
        start.forOutput(0);
        return send(call, terminal, history, input, half.plus(start.left()));
    }

    private static ToolResult send(
            ToolCall call, Terminal terminal, TerminalHistory history, TerminalInput input, Duration limit) {
        if (input.isEmpty()) {
            throw new MikanException(
                    Kind.INVALID, "Nothing to send. Give text, keys such as [\"Enter\"], or both. To look, use read.");
        }
        if (Thread.currentThread().isInterrupted()) {
            return cancelled(terminal);
        }
        if (history.isUnanswered(input)) {
            return refuse(
                    call,
                    terminal,
                    history,
                    "An earlier call, whose reply you may have missed, has sent this same input, so it was not typed"
                            + " again. If you want it twice, send it once more.");
        }
        if (terminal.outcome().isPresent()) {
            return refuse(
                    call, terminal, history, "Nothing was typed, since the program has ended. Open a new terminal.");
        }
        try {
            TerminalWait.Result result = new TerminalWait(terminal, limit).forAnswer(input, () -> {
                history.typed(input);
                input.typeInto(terminal);
            });
            return show(call, terminal, history, input, result);
        } catch (MikanException e) {
            String problem = Text.wholeLine(call.mask().apply(String.valueOf(e.getMessage())));
            return refuse(
                    call, terminal, history, e.kind() == Kind.INVALID ? problem + " Nothing was typed." : problem);
        }
    }

    private static ToolResult read(ToolCall call, Terminal terminal, TerminalHistory history, Duration limit) {
        long offset = history.outputBytes();
        TerminalWait.Result result = call.arguments().has("wait") || terminal.outputBytes() > offset
                ? new TerminalWait(terminal, limit).forOutput(offset)
                : TerminalWait.Result.SILENT;
        return show(call, terminal, history, new TerminalInput("", List.of()), result);
    }

    private static ToolResult close(ToolCall call, Terminal terminal, TerminalHistory history) {
        boolean hadEnded = terminal.outcome().isPresent();
        terminal.close();
        var reply = new TerminalReply(call, terminal, history);
        return reply.with(hadEnded || reply.isRunning() ? List.of("It is now closed.") : List.of(), false);
    }

    private static ToolResult show(
            ToolCall call,
            Terminal terminal,
            TerminalHistory history,
            TerminalInput input,
            TerminalWait.Result result) {
        if (Thread.currentThread().isInterrupted()) {
            return cancelled(terminal);
        }
        var reply = new TerminalReply(call, terminal, history);
        var notes = new ArrayList<String>();
        if (reply.isRunning()) {
            advice(result, input).ifPresent(notes::add);
        }
        notes.addAll(input.warnings(reply.isRunning() && !reply.isFullScreen()));
        return reply.with(notes, false);
    }

    private static Optional<String> advice(TerminalWait.Result result, TerminalInput input) {
        String readOn = "To wait for more, use read with wait, such as 30.";
        return switch (result) {
            case SETTLED -> Optional.empty();
            case PAUSED -> Optional.of("It may still be working. " + readOn);
            case PRINTING -> Optional.of("It is still printing. To stop it, send keys [\"C-c\"].");
            case SILENT ->
                Optional.of((input.isEmpty() ? "No new output. " : "The input was typed, and has no answer yet. ")
                        + readOn);
        };
    }

    private static ToolResult refuse(ToolCall call, Terminal terminal, TerminalHistory history, String problem) {
        return Thread.currentThread().isInterrupted()
                ? cancelled(terminal)
                : new TerminalReply(call, terminal, history).with(List.of(problem), true);
    }

    /** It takes no look, so the next reply shows what this one would have. */
    private static ToolResult cancelled(Terminal terminal) {
        return ToolResult.of("Cancelled. Terminal " + terminal.id() + " is still open.", true);
    }

    private static String describe(List<Terminal> terminals) {
        return terminals.stream()
                .map(terminal -> TerminalReply.describe(terminal, terminal.outcome()) + ": "
                        + (terminal.command().isEmpty() ? "the shell" : Text.line(terminal.command())))
                .collect(Collectors.joining("\n"));
    }
}
