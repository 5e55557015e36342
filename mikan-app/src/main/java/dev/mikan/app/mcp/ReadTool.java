package dev.mikan.app.mcp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.ImageContent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The tool {@code read}. It stops the transfer once it has what it needs, so a file may be of any size. */
final class ReadTool implements Call.Handler {
    /** In base64 this makes 5 MB, the most that common model APIs take. */
    private static final int MAX_PICTURE_BYTES = 3_750_000;

    private static final int SNIFFED_BYTES = 1024;

    private static final Map<String, Pattern> PICTURES = Map.of(
            "image/png", Pattern.compile("\\x89PNG\\r\\n\\x1a\\n"),
            "image/jpeg", Pattern.compile("\\xff\\xd8\\xff"),
            "image/gif", Pattern.compile("GIF8[79]a.{0,40}\\x00", Pattern.DOTALL),
            "image/webp", Pattern.compile("RIFF.{4}WEBP", Pattern.DOTALL));

    @Override
    public CallToolResult handle(Call call) throws IOException {
        String path = call.arguments().requiredText("path");
        var page = new Page(
                call.arguments().count("offset", 1).orElse(1L),
                call.arguments().count("limit", 1).orElse(Long.MAX_VALUE));
        var content = new Sorter(Text.quoted(path), call.mask().wrap(page));
        try {
            call.sandbox().files().read(path, content);
            content.close();
        } catch (MikanException | IOException e) {
            if (content.refusal != null) {
                throw content.refusal;
            }
            if (!page.hasEnough()) {
                throw e;
            }
        }
        if (content.pictureType == null) {
            return Call.reply(page.text(), false);
        }
        String data = Base64.getEncoder().encodeToString(content.held.toByteArray());
        return CallToolResult.builder()
                .addContent(ImageContent.builder(data, content.pictureType).build())
                .isError(false)
                .build();
    }

    /** Looks at a file's first bytes, then keeps a picture, passes text on, and refuses anything else. */
    private static final class Sorter extends OutputStream {
        private final String name;
        private final OutputStream text;
        final ByteArrayOutputStream held = new ByteArrayOutputStream();
        private boolean isText;

        @Nullable
        String pictureType;

        @Nullable
        MikanException refusal;

        Sorter(String name, OutputStream text) {
            this.name = name;
            this.text = text;
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            if (isText) {
                text.write(bytes, offset, length);
                return;
            }
            held.write(bytes, offset, length);
            if (pictureType == null && held.size() >= SNIFFED_BYTES) {
                sort();
            }
            if (!isText && held.size() > MAX_PICTURE_BYTES) {
                throw refuse(Kind.TOO_LARGE, "is a picture over the limit of 3.75 MB. Scale it down with bash first.");
            }
        }

        @Override
        public void close() throws IOException {
            if (!isText && pictureType == null) {
                sort();
            }
            text.close();
        }

        private void sort() throws IOException {
            String start = new String(held.toByteArray(), 0, Math.min(held.size(), SNIFFED_BYTES), ISO_8859_1);
            for (var picture : PICTURES.entrySet()) {
                if (picture.getValue().matcher(start).lookingAt()) {
                    pictureType = picture.getKey();
                    return;
                }
            }
            if (start.indexOf('\0') >= 0) {
                throw refuse(
                        Kind.INVALID,
                        "is binary, and no PNG, JPEG, GIF or WebP picture. Inspect or convert it with bash, with a"
                                + " tool such as od or iconv.");
            }
            isText = true;
            held.writeTo(text);
        }

        private IOException refuse(Kind kind, String faultAndFix) {
            refusal = new MikanException(kind, name + " " + faultAndFix);
            return new IOException(refusal);
        }
    }
}
