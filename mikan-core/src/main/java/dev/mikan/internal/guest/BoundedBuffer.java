package dev.mikan.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.Result;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;

/** Collects a guest's answer, and refuses one that is too long, since a guest is not trusted. */
public final class BoundedBuffer extends OutputStream {
    private final ByteArrayOutputStream content = new ByteArrayOutputStream();
    private final String refusal;

    /** Holds up to {@link Result#MAX_BYTES}, and beyond that throws with this message. */
    public BoundedBuffer(String refusal) {
        this.refusal = refusal;
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (content.size() + length > Result.MAX_BYTES) {
            throw new MikanException(MikanException.Kind.TOO_LARGE, refusal);
        }
        content.write(bytes, offset, length);
    }

    public byte[] bytes() {
        return content.toByteArray();
    }

    public String text() {
        return content.toString(UTF_8);
    }
}
