package dev.mikan.app.mcp;

import dev.mikan.app.wire.Spool;
import dev.mikan.internal.util.Text;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import java.io.IOException;

/** The tools {@code write} and {@code edit}. */
final class WriteTools {
    private WriteTools() {}

    static CallToolResult write(ToolCall call) throws IOException {
        String path = call.arguments().requiredText("path");
        var unused = call.arguments().requiredText("content");
        Spool content = call.content().utf8();
        call.sandbox().files().write(path, content.from(0));
        return call.done("Wrote " + content.size() + " bytes to "
                + Text.name(call.mask().apply(path)) + "." + warning(call, path));
    }

    static CallToolResult edit(ToolCall call) {
        String path = call.arguments().requiredText("path");
        call.sandbox()
                .files()
                .edit(
                        path,
                        call.arguments().requiredText("oldText"),
                        call.arguments().requiredText("newText"));
        return call.done(
                "Replaced one occurrence in " + Text.name(call.mask().apply(path)) + "." + warning(call, path));
    }

    private static String warning(ToolCall call, String path) {
        return call.sandbox()
                .files()
                .warningIfNotKept(path)
                .map(warning -> " " + warning)
                .orElse("");
    }
}
