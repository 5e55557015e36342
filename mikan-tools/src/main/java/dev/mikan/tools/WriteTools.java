package dev.mikan.tools;

import dev.mikan.internal.util.Text;
import java.io.IOException;

/** The tools {@code write} and {@code edit}. */
final class WriteTools {
    private WriteTools() {}

    static ToolResult write(ToolCall call) throws IOException {
        String path = call.arguments().requiredText("path");
        ToolContent content = call.content();
        call.sandbox().files().write(path, content.open());
        return call.done("Wrote " + content.size() + " bytes to "
                + Text.name(call.mask().apply(path)) + "." + warning(call, path));
    }

    static ToolResult edit(ToolCall call) {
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
