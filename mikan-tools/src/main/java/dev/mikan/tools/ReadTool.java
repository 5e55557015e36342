package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.RequestFields;
import dev.mikan.internal.util.TextStats;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The tool {@code read}. It stops the transfer once it has what it needs, so a file may be of any size. */
final class ReadTool implements ToolCall.Handler {
    private static final String PICTURES = "A PNG, JPEG, GIF or WebP file comes back as an image.";
    private static final String NO_PICTURES =
            "In this program, pictures cannot be shown to you: examine one with bash.";

    private static final int SNIFFED_BYTES = 1024;

    private static final Map<String, Pattern> IMAGE_SIGNATURES = Map.of(
            "image/png", Pattern.compile("\\x89PNG\\r\\n\\x1a\\n"),
            "image/jpeg", Pattern.compile("\\xff\\xd8\\xff"),
            "image/gif", Pattern.compile("GIF8[79]a.{0,40}\\x00", Pattern.DOTALL),
            "image/webp", Pattern.compile("RIFF.{4}WEBP", Pattern.DOTALL));

    private final boolean pictures;

    /** {@code pictures} says whether the model can be given one. */
    ReadTool(boolean pictures) {
        this.pictures = pictures;
    }

    @Override
    public ToolDefinition describe(ToolDefinition general, Sandbox sandbox) {
        return pictures
                ? general
                : general.withDescription(general.description().replace(PICTURES, NO_PICTURES));
    }

    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        return NearNames.run(call, call.arguments().requiredText("path"), path -> read(call, path));
    }

    private ToolResult read(ToolCall call, String path) throws IOException {
        RequestFields arguments = call.arguments();
        // Models ask for no limit with -1.
        boolean unlimited = arguments.quantity("limit").equals(Optional.of("-1"));
        var page = new LineRange(
                arguments.count("offset", 1).orElse(1L),
                unlimited ? Long.MAX_VALUE : arguments.count("limit", 1).orElse(Long.MAX_VALUE));
        String name = NearNames.quoted(call, path);
        var content = new ContentSniffer(name, call.mask().wrap(page));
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
        return new PictureFile(name, content.imageType, content.held.toByteArray())
                .forModel(call.sandbox().key());
    }

    /** Detects a file's type from its first bytes. It buffers an image, passes text on, and refuses anything else. */
    private final class ContentSniffer extends OutputStream {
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
            if (!isText && held.size() > PictureFile.MAX_BYTES) {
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
                    if (!pictures) {
                        throw refuse(Kind.UNSUPPORTED, "is a picture. " + NO_PICTURES);
                    }
                    imageType = picture.getKey();
                    return;
                }
            }
            if (start.startsWith("\377\376") || start.startsWith("\376\377")) {
                throw refuse(Kind.INVALID, "is UTF-16, not UTF-8. " + TextStats.UTF_16_FIX);
            }
            if (start.indexOf('\0') >= 0) {
                throw refuse(
                        Kind.INVALID,
                        "is binary" + (pictures ? ", and no PNG, JPEG, GIF or WebP picture" : "")
                                + ". Inspect or convert it with bash, with a tool such as od or iconv.");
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
