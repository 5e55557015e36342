package dev.mikan.tools;

import dev.mikan.Sandbox;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One call of a tool. Its thread is interrupted when the caller cancels.
 *
 * @param content the argument of that name, if the tool has one
 * @param describeProgress takes a source of the latest line of output
 * @param patience how long the client is sure to wait for the reply
 */
record ToolCall(
        Sandbox sandbox,
        RequestFields arguments,
        ToolContent content,
        SecretMask mask,
        Consumer<Supplier<String>> describeProgress,
        Duration patience) {
    /** A tool's work. */
    @FunctionalInterface
    interface Handler {
        ToolResult handle(ToolCall call) throws IOException;

        /** The tool's definition for one sandbox. */
        default ToolDefinition describe(ToolDefinition general, Sandbox sandbox) {
            return general;
        }
    }

    /** A successful reply, with secrets masked. */
    ToolResult done(String text) {
        return ToolResult.of(mask.apply(text), false);
    }
}
