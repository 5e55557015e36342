package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.app.wire.Spool;
import dev.mikan.app.wire.WireJson;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** The field {@code stdin}, which can be most of a body and so is spooled while the body is parsed. */
final class SpooledStdin extends Writer {
    private static final int BLOCK_BYTES = 48 << 10;

    private final Spool text;
    private final Spool decoded;
    private @Nullable Writer encoder;
    private boolean inPair;

    SpooledStdin(Path state) {
        text = Spool.forInput(state, 2L * WireJson.MAX_BYTES);
        decoded = Spool.forInput(state, 2L * WireJson.MAX_BYTES);
    }

    @Override
    public void write(char[] characters, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            if (Character.isLowSurrogate(characters[i]) != inPair) {
                throw notUnicode();
            }
            inPair = Character.isHighSurrogate(characters[i]);
        }
        if (encoder == null) {
            encoder = new OutputStreamWriter(text, UTF_8);
        }
        encoder.write(characters, offset, length);
    }

    /** About how many bytes were written. */
    long size() {
        return text.size();
    }

    /** The command's input. It is validated in full first, so that a command never runs on input that turns out bad. */
    InputStream open(boolean base64) throws IOException {
        if (inPair) {
            throw notUnicode();
        }
        flush();
        if (!base64) {
            return text.from(0);
        }
        for (long start = 0; start < text.size(); start += BLOCK_BYTES) {
            byte[] block = text.bytes(start, BLOCK_BYTES);
            try {
                if (start + BLOCK_BYTES < text.size() && block[BLOCK_BYTES - 1] == '=') {
                    throw new IllegalArgumentException("Padding before the end");
                }
                decoded.write(Base64.getDecoder().decode(block));
            } catch (IllegalArgumentException e) {
                throw new MikanException(
                        Kind.INVALID,
                        "The field 'stdin' is not base64. Use the standard alphabet, with no line breaks.");
            }
        }
        return decoded.from(0);
    }

    @Override
    public void flush() throws IOException {
        if (encoder != null) {
            encoder.flush();
        }
    }

    @Override
    public void close() {
        text.close();
        decoded.close();
    }

    private static MikanException notUnicode() {
        return new MikanException(Kind.INVALID, "The field 'stdin' is not valid Unicode. Use the encoding base64.");
    }
}
