package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.app.wire.SpooledText;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.Spool;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Base64;

/** The field {@code stdin}, which can be most of a body and so is spooled while the body is parsed. */
final class SpooledStdin implements AutoCloseable {
    private static final int BLOCK_BYTES = 48 << 10;

    private final SpooledText field;
    private final Spool decoded;

    SpooledStdin(Path state) {
        field = new SpooledText(state, "The field 'stdin' is not valid Unicode. Use the encoding base64.");
        decoded = Spool.forInput(state, 2L * WireJson.MAX_BYTES);
    }

    /** Where the parser writes the field. */
    Writer writer() {
        return field;
    }

    /** The command's input. It is validated in full first, so that a command never runs on input that turns out bad. */
    InputStream open(boolean base64) throws IOException {
        Spool text = field.utf8();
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
    public void close() {
        field.close();
        decoded.close();
    }
}
