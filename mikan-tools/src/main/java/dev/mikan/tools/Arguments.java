package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.RequestFields;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a call's arguments. */
final class Arguments {
    private Arguments() {}

    static RequestFields fields(ToolDefinition tool, Map<String, ? extends @Nullable Object> given) {
        return new RequestFields(given, tool.parameters());
    }

    static ToolContent content(ToolDefinition tool, Map<String, ? extends @Nullable Object> given) {
        if (given.get("content") instanceof ToolContent content) {
            return content;
        }
        String text =
                tool.parameters().contains("content") ? fields(tool, given).requiredText("content") : "";
        if (!UTF_8.newEncoder().canEncode(text)) {
            throw new MikanException(
                    Kind.INVALID, "The content is not valid Unicode. Write binary data with bash and base64 -d.");
        }
        byte[] bytes = text.getBytes(UTF_8);
        return new ToolContent() {
            @Override
            public long size() {
                return bytes.length;
            }

            @Override
            public InputStream open() {
                return new ByteArrayInputStream(bytes);
            }
        };
    }
}
