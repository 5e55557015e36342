package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.zip.CRC32;

/**
 * Turns a picture from a sandbox into one that model APIs take. One that they refuse would stay in the conversation, and fail
 * every later request.
 *
 * <p>A picture that is whole, still and small enough is sent as it is. A larger one is scaled down, an animated GIF gives its
 * first frame, and a damaged one is refused. Java cannot decode WebP, so that is judged by its header, and never scaled.
 */
final class PictureFile {
    /** In base64 this makes 5 MB, the most that common model APIs take. */
    static final int MAX_BYTES = 3_750_000;

    /** The most pixels a side that Anthropic's API takes, once a conversation has many pictures. */
    private static final int MAX_SIDE = 2000;

    private final String name;
    private final String mimeType;
    private final byte[] bytes;

    /** {@code name} is quoted, for messages. */
    PictureFile(String name, String mimeType, byte[] bytes) {
        this.name = name;
        this.mimeType = mimeType;
        this.bytes = bytes;
    }

    /** {@code sandboxKey} says whose turn at decoding it uses. */
    ToolResult forModel(String sandboxKey) throws IOException {
        if (mimeType.equals("image/webp")) {
            checkWebp();
            return result(mimeType, bytes, "");
        }
        if (mimeType.equals("image/png") && !hasWholePngChunks()) {
            throw damaged();
        }
        return DecodingLimiter.run(sandboxKey, this::decodeIfJavaCan);
    }

    private ToolResult decodeIfJavaCan() throws IOException {
        try {
            return decode();
        } catch (LinkageError e) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    name
                            + " is a picture, but mikan's Java lacks the module java.desktop or its libraries. Examine it with bash.",
                    e);
        }
    }

    private ToolResult decode() throws IOException {
        PictureDecoder.Decoded picture =
                PictureDecoder.decode(name, mimeType, bytes).orElseThrow(this::damaged);
        boolean fits = Math.max(picture.width(), picture.height()) <= MAX_SIDE;
        if (fits && !picture.animated() && (!mimeType.equals("image/gif") || isPlainGif())) {
            return result(mimeType, bytes, "");
        }
        String format = mimeType.equals("image/jpeg") ? "jpeg" : "png";
        for (int side = MAX_SIDE; ; side = side * 2 / 3) {
            BufferedImage scaled = PictureScaler.fit(picture.image(), side);
            byte[] encoded = PictureScaler.encode(scaled, format)
                    .orElseThrow(
                            () -> refused("has colours that cannot be scaled. Convert it to RGB with bash first."));
            if (encoded.length <= MAX_BYTES) {
                String note = picture.animated() ? "[This is the first frame of an animation.]" : "";
                if (scaled.getWidth() != picture.width() || scaled.getHeight() != picture.height()) {
                    note = Excerpt.withNote(
                            note,
                            "Scaled down from " + picture.width() + " by " + picture.height() + " pixels to "
                                    + scaled.getWidth() + " by " + scaled.getHeight()
                                    + ". For detail, crop it with bash and read the part.");
                }
                return result("image/" + format, encoded, note);
            }
        }
    }

    /** Java's decoder checks neither the sums nor the end, but others do. */
    private boolean hasWholePngChunks() {
        ByteBuffer file = ByteBuffer.wrap(bytes);
        for (int at = 8; at + 12 <= bytes.length; ) {
            int length = file.getInt(at);
            if (length < 0 || length > bytes.length - at - 12) {
                return false;
            }
            var sum = new CRC32();
            sum.update(bytes, at + 4, length + 4);
            if ((int) sum.getValue() != file.getInt(at + 8 + length)) {
                return false;
            }
            if (tag(at + 4).equals("IEND")) {
                return true;
            }
            at += length + 12;
        }
        return false;
    }

    /** Whether it has its end mark, and its canvas, which may be larger than its frame, is small enough. */
    private boolean isPlainGif() {
        ByteBuffer file = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        int width = file.getChar(6);
        int height = file.getChar(8);
        return bytes[bytes.length - 1] == ';' && Math.min(width, height) > 0 && Math.max(width, height) <= MAX_SIDE;
    }

    private void checkWebp() {
        ByteBuffer file = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        if (bytes.length < 30 || Integer.toUnsignedLong(file.getInt(4)) + 8 > bytes.length) {
            throw damaged();
        }
        int width;
        int height;
        if (tag(12).equals("VP8 ") && file.getInt(22) >>> 8 == 0x2a019d) {
            width = file.getChar(26) & 0x3fff;
            height = file.getChar(28) & 0x3fff;
        } else if (tag(12).equals("VP8L") && bytes[20] == 0x2f) {
            width = (file.getInt(21) & 0x3fff) + 1;
            height = (file.getInt(21) >>> 14 & 0x3fff) + 1;
        } else if (tag(12).equals("VP8X") && bytes.length > 30) {
            if ((bytes[20] & 2) != 0) {
                throw refused("is an animated WebP picture. Convert a frame to PNG with bash first.");
            }
            width = (file.getInt(23) >>> 8) + 1;
            height = (file.getInt(26) >>> 8) + 1;
        } else {
            throw damaged();
        }
        if (Math.min(width, height) == 0) {
            throw damaged();
        }
        if (Math.max(width, height) > MAX_SIDE) {
            throw refused("is a WebP picture of " + width + " by " + height + " pixels, over the limit of " + MAX_SIDE
                    + " a side. Scale it down or convert it to PNG with bash first.");
        }
    }

    private String tag(int offset) {
        return new String(bytes, offset, 4, ISO_8859_1);
    }

    private MikanException damaged() {
        return refused(
                "is a picture that is damaged, cut off or of a rare kind. Make it again, or convert it to PNG with bash.");
    }

    private MikanException refused(String faultAndFix) {
        return new MikanException(Kind.INVALID, name + " " + faultAndFix);
    }

    private static ToolResult result(String mimeType, byte[] picture, String note) {
        return ToolResult.of(
                new ToolResult.Picture(mimeType, Base64.getEncoder().encodeToString(picture)), note);
    }
}
