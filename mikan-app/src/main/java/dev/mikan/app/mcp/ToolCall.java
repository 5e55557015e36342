package dev.mikan.app.mcp;

import dev.mikan.Sandbox;
import dev.mikan.SecretMask;
import dev.mikan.app.wire.RequestFields;
import dev.mikan.app.wire.SpooledText;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.TextContent;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One call of a tool. It runs on a thread of its own, which is interrupted when the client cancels.
 *
 * @param content the argument of that name, which in {@code arguments} is always empty
 */
record ToolCall(
        Sandbox sandbox,
        RequestFields arguments,
        SpooledText content,
        SecretMask mask,
        Consumer<Supplier<String>> describeProgress) {
    /** A tool's work. */
    @FunctionalInterface
    interface Handler {
        CallToolResult handle(ToolCall call) throws IOException;
    }

    /** A reply of text that is masked already. */
    static CallToolResult reply(String text, boolean failed) {
        return CallToolResult.builder()
                .addContent(TextContent.builder(text).build())
                .isError(failed)
                .build();
    }

    /** A successful reply, with secrets masked. */
    CallToolResult done(String text) {
        return reply(mask.apply(text), false);
    }
}
