package dev.mikan.tools;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.Duration;

/** The tool {@code bash}. */
final class BashTool implements ToolCall.Handler {
    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        Command command = Command.of(call.arguments().requiredText("command"))
                .withShell(call.sandbox().config().shell())
                .withMergedOutput();
        if (call.arguments().flag("background")) {
            return inBackground(call, command);
        }
        Duration timeout =
                call.arguments().seconds("timeout").orElseGet(call.sandbox().config()::timeout);
        try (var transcript = new Transcript(call)) {
            call.describeProgress().accept(transcript::lastLine);
            Completion end;
            try (OutputStream stdout = transcript.newStream();
                    OutputStream stderr = transcript.newStream()) {
                end = call.sandbox()
                        .start(
                                command.withTimeout(timeout),
                                (stream, bytes) -> (stream == Output.STDOUT ? stdout : stderr).write(bytes))
                        .await();
            }
            if (Thread.currentThread().isInterrupted()) {
                return ToolResult.of("Cancelled.", true);
            }
            String text = transcript.text();
            boolean failed = end.exitCode().orElse(1) != 0;
            if (failed) {
                text = Excerpt.withNote(text, call.mask().apply(explain(end.outcome(), timeout)));
            } else if (text.isEmpty()) {
                text = "[No output. Exit code 0.]";
            }
            for (String notice : end.notices()) {
                text = Excerpt.withNote(text, "Notice: " + Text.line(call.mask().apply(notice)));
            }
            return ToolResult.of(text, failed);
        }
    }

    private static ToolResult inBackground(ToolCall call, Command command) {
        if (call.arguments().has("timeout")) {
            throw new MikanException(
                    Kind.INVALID,
                    "A background job has no timeout, so nothing was started. Leave timeout out, and end the job with"
                            + " the job tool.");
        }
        String id = call.sandbox().jobs().start(command).id();
        return call.done("Started job " + id + ". Read it with job {\"action\": \"output\", \"id\": \"" + id + "\"}.");
    }

    private static String explain(Outcome outcome, Duration timeout) {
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
                "Killed by the sandbox's memory limit. Use less memory, or raise the limit with the sandbox tool and"
                        + " run it again.";
            case Outcome.Lost lost ->
                "The sandbox went away (" + Text.line(lost.reason()) + "). The command may have run in part: check"
                        + " what it did before you run it again.";
        };
    }
}
