package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import java.io.ByteArrayInputStream;

/** The tools {@code write} and {@code edit}. */
final class WriteTools {
    private WriteTools() {}

    static CallToolResult write(ToolCall call) {
        String path = call.arguments().requiredText("path");
        String text = call.arguments().requiredText("content");
        if (text.codePoints().anyMatch(c -> Character.getType(c) == Character.SURROGATE)) {
            throw new MikanException(
                    Kind.INVALID, "The content is not valid Unicode. Write binary data with bash and base64 -d.");
        }
        byte[] content = text.getBytes(UTF_8);
        call.sandbox().files().write(path, new ByteArrayInputStream(content));
        return call.done("Wrote " + content.length + " bytes to " + path + ".");
    }

    static CallToolResult edit(ToolCall call) {
        String path = call.arguments().requiredText("path");
        call.sandbox()
                .files()
                .edit(
                        path,
                        call.arguments().requiredText("oldText"),
                        call.arguments().requiredText("newText"));
        return call.done("Replaced one occurrence in " + path + ".");
    }
}
