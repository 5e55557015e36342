package dev.mikan.tools;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.Text;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The tool {@code bash}. */
final class BashTool implements ToolCall.Handler {
    /** The most that {@link Command#withTimeout} takes. */
    private static final Duration MAX_TIMEOUT = Duration.ofDays(365);

    @Override
    public ToolDefinition describe(ToolDefinition general, Sandbox sandbox) {
        String text = general.description().replace(ShellAdvice.GENERAL, ShellAdvice.describe(sandbox));
        return general.withDescription(TerminalAdvice.describe(text, sandbox) + NetworkAdvice.describe(sandbox));
    }

    @Override
    public ToolResult handle(ToolCall call) {
        Command plain = Command.of(call.arguments().requiredText("command"))
                .withShell(call.sandbox().config().shell())
                .withMergedOutput();
        Command command = call.arguments().text("cwd").map(plain::withCwd).orElse(plain);
        return call.arguments().flag("background") ? inBackground(call, command) : inForeground(call, command);
    }

    private static ToolResult inForeground(ToolCall call, Command command) {
        Sandbox sandbox = call.sandbox();
        var notes = new ArrayList<String>();
        Duration timeout = call.arguments()
                .seconds("timeout")
                .map(given -> Collections.min(List.of(given, MAX_TIMEOUT)))
                .orElseGet(sandbox.config()::timeout);
        try (var transcript = new Transcript(call)) {
            call.describeProgress().accept(transcript::lastLine);
            Completion end = new ForegroundCommand(call, command.withTimeout(timeout), transcript)
                    .run(completion -> explain(sandbox, completion.outcome(), timeout));
            if (Thread.currentThread().isInterrupted()) {
                return ToolResult.of(Excerpt.withNote(transcript.latest(), "Cancelled."), true);
            }
            String text = transcript.text();
            boolean failed = end.exitCode().orElse(1) != 0;
            if (failed) {
                notes.add(explain(sandbox, end.outcome(), timeout));
                TerminalAdvice.afterFailure(sandbox, text).ifPresent(notes::add);
            } else if (text.isEmpty()) {
                notes.add("No output. Exit code 0.");
            }
            ShellAdvice.forSyntax(sandbox, command)
                    .or(() -> failed ? ShellAdvice.afterFailure(sandbox, text) : Optional.empty())
                    .ifPresent(notes::add);
            end.notices()
                    .forEach(notice ->
                            notes.add("Notice: " + Text.line(call.mask().apply(notice))));
            String reply = text;
            for (String note : notes) {
                reply = Excerpt.withNote(reply, call.mask().apply(note));
            }
            return ToolResult.of(reply, failed);
        }
    }

    private static ToolResult inBackground(ToolCall call, Command command) {
        String id = call.sandbox().jobs().start(command).id();
        String text = "Started job " + id + ". Read it with job {\"action\": \"output\", \"id\": \"" + id
                + "\", \"wait\": 30}.";
        if (call.arguments().has("timeout")) {
            text +=
                    " The timeout does not apply to a job: it runs until it ends, or until you kill it with the job tool.";
        }
        return call.done(text
                + ShellAdvice.forSyntax(call.sandbox(), command)
                        .map(note -> " " + note)
                        .orElse(""));
    }

    private static String explain(Sandbox sandbox, Outcome outcome, Duration timeout) {
        return switch (outcome) {
            case Outcome.Exited exited -> "Exit code " + exited.code() + ".";
            case Outcome.TimedOut unused ->
                "Timed out after "
                        + BigDecimal.valueOf(timeout.toMillis(), 3)
                                .stripTrailingZeros()
                                .toPlainString()
                        + " s, and all its processes were ended. Give a longer timeout, or set background to true.";
            case Outcome.Cancelled unused -> "Cancelled, and all its processes were ended.";
            case Outcome.OutOfMemory unused ->
                "Killed by the sandbox's memory limit. " + SandboxTool.memoryAdvice(sandbox);
            case Outcome.Lost lost ->
                "The sandbox went away (" + Text.line(lost.reason()) + "). The command may have run in part: check"
                        + " what it did before you run it again.";
        };
    }
}
