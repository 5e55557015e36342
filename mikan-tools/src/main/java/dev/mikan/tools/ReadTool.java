package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The tool {@code read}. It stops the transfer once it has what it needs, so a file may be of any size. */
final class ReadTool implements ToolCall.Handler {
    /** In base64 this makes 5 MB, the most that common model APIs take. */
    private static final int MAX_IMAGE_BYTES = 3_750_000;

    private static final int SNIFFED_BYTES = 1024;

    private static final Map<String, Pattern> IMAGE_SIGNATURES = Map.of(
            "image/png", Pattern.compile("\\x89PNG\\r\\n\\x1a\\n"),
            "image/jpeg", Pattern.compile("\\xff\\xd8\\xff"),
            "image/gif", Pattern.compile("GIF8[79]a.{0,40}\\x00", Pattern.DOTALL),
            "image/webp", Pattern.compile("RIFF.{4}WEBP", Pattern.DOTALL));

    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        String path = call.arguments().requiredText("path");
        var page = new LineRange(
                call.arguments().count("offset", 1).orElse(1L),
                call.arguments().count("limit", 1).orElse(Long.MAX_VALUE));
        var content = new ContentSniffer(Text.quoted(path), call.mask().wrap(page));
        try {
            call.sandbox().files().read(path, content);
            content.close();
        } catch (MikanException | IOException e) {
            if (content.error != null) {
                throw content.error;
            }
            if (!page.hasEnough()) {
                throw e;
            }
        }
        if (content.imageType == null) {
            return ToolResult.of(page.text(), false);
        }
        return ToolResult.of(
                new ToolResult.Picture(
                        content.imageType, Base64.getEncoder().encodeToString(content.held.toByteArray())),
                "");
    }

    /** Detects a file's type from its first bytes. It buffers an image, passes text on, and refuses anything else. */
    private static final class ContentSniffer extends OutputStream {
        private final String name;
        private final OutputStream text;
        final ByteArrayOutputStream held = new ByteArrayOutputStream();
        private boolean isText;

        @Nullable
        String imageType;

        @Nullable
        MikanException error;

        ContentSniffer(String name, OutputStream text) {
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
            if (imageType == null && held.size() >= SNIFFED_BYTES) {
                sniff();
            }
            if (!isText && held.size() > MAX_IMAGE_BYTES) {
                throw refuse(Kind.TOO_LARGE, "is a picture over the limit of 3.75 MB. Scale it down with bash first.");
            }
        }

        @Override
        public void close() throws IOException {
            if (!isText && imageType == null) {
                sniff();
            }
            text.close();
        }

        private void sniff() throws IOException {
            String start = new String(held.toByteArray(), 0, Math.min(held.size(), SNIFFED_BYTES), ISO_8859_1);
            for (var picture : IMAGE_SIGNATURES.entrySet()) {
                if (picture.getValue().matcher(start).lookingAt()) {
                    imageType = picture.getKey();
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
            error = new MikanException(kind, name + " " + faultAndFix);
            return new IOException(error);
        }
    }
}
