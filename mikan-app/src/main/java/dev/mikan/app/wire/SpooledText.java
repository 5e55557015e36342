package dev.mikan.app.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.Spool;
import dev.mikan.tools.ToolContent;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Takes a JSON string that may be most of a request, and keeps it as UTF-8 in a {@link Spool}. Writing never fails, so
 * that the rest of the request can still be parsed; {@link #utf8()} reports what went wrong.
 */
public final class SpooledText extends Writer implements ToolContent {
    private final Spool spool;
    private final String notUnicode;
    private @Nullable Writer encoder;
    private @Nullable MikanException failure;
    private boolean inPair;

    /** {@code notUnicode} is the error message for text with half of a surrogate pair. */
    public SpooledText(Path state, String notUnicode) {
        this.spool = Spool.forInput(state, 2L * WireJson.MAX_BYTES);
        this.notUnicode = notUnicode;
    }

    @Override
    public void write(char[] characters, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length && failure == null; i++) {
            if (Character.isLowSurrogate(characters[i]) != inPair) {
                failure = new MikanException(Kind.INVALID, notUnicode);
            }
            inPair = Character.isHighSurrogate(characters[i]);
        }
        if (failure != null) {
            return;
        }
        try {
            if (encoder == null) {
                encoder = new OutputStreamWriter(spool, UTF_8);
            }
            encoder.write(characters, offset, length);
        } catch (MikanException e) {
            failure = e;
        }
    }

    /** The whole text. Throws if it is not valid Unicode or could not be stored. */
    public Spool utf8() throws IOException {
        if (failure != null) {
            throw failure;
        }
        if (inPair) {
            throw new MikanException(Kind.INVALID, notUnicode);
        }
        if (encoder != null) {
            encoder.flush();
        }
        return spool;
    }

    @Override
    public long size() throws IOException {
        return utf8().size();
    }

    @Override
    public InputStream open() throws IOException {
        return utf8().from(0);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        spool.close();
    }
}
