package dev.mikan.app.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.mikan.app.e2b.E2bError.Code;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * The files of a multipart form, one after the other. After {@link #nextFile}, this stream gives that file's bytes. Jetty's own
 * reader of forms would first store them all on the host's disk.
 */
final class FormFiles extends InputStream {
    private static final int MAX_PART_HEADERS = 16 << 10;

    private sealed interface Piece {}

    private record Begin(String fileName) implements Piece {}

    private record Bytes(ByteBuffer buffer) implements Piece {}

    private record End() implements Piece {}

    private final InputStream body;
    private final MultiPart.Parser parser;
    private final Deque<Piece> pieces = new ArrayDeque<>();
    private boolean complete;
    private boolean malformed;

    FormFiles(InputStream body, String contentType) {
        String boundary = MultiPart.extractBoundary(contentType);
        if (boundary == null || boundary.isEmpty()) {
            throw new E2bError(Code.INVALID, "The form's Content-Type names no boundary. Add it.");
        }
        this.body = body;
        parser = new MultiPart.Parser(boundary, new Listener());
        parser.setPartHeadersMaxLength(MAX_PART_HEADERS);
        parser.setMaxParts(-1);
    }

    /** Moves on to the next file, and gives its name. */
    Optional<String> nextFile() throws IOException {
        while (peek() != null) {
            if (pieces.remove() instanceof Begin(String name)) {
                // Forms have no way to write these three but this one.
                return Optional.of(
                        name.replace("%22", "\"").replace("%0A", "\n").replace("%0D", "\r"));
            }
        }
        return Optional.empty();
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        if (!(peek() instanceof Bytes(ByteBuffer buffer))) {
            return -1;
        }
        int count = Math.min(length, buffer.remaining());
        buffer.get(target, offset, count);
        if (!buffer.hasRemaining()) {
            pieces.remove();
        }
        return count;
    }

    /** Null at the end of the form. A form that breaks off throws, so that no file is stored in part. */
    private @Nullable Piece peek() throws IOException {
        while (pieces.isEmpty() && !complete) {
            if (malformed) {
                throw new IOException("the form is malformed or incomplete");
            }
            byte[] buffer = new byte[64 << 10];
            int count = body.read(buffer);
            parser.parse(count < 0 ? Content.Chunk.EOF : Content.Chunk.from(ByteBuffer.wrap(buffer, 0, count), false));
            malformed |= count < 0;
        }
        return pieces.peek();
    }

    private final class Listener extends MultiPart.AbstractPartsListener {
        @Override
        public void onPartHeaders() {
            if ("file".equals(getName())) {
                pieces.add(new Begin(requireNonNullElse(getFileName(), "")));
            }
        }

        @Override
        public void onPartContent(Content.Chunk chunk) {
            if (chunk.hasRemaining()) {
                pieces.add(new Bytes(BufferUtil.copy(chunk.getByteBuffer())));
            }
        }

        @Override
        public void onPart(String name, String fileName, HttpFields headers) {
            pieces.add(new End());
        }

        @Override
        public void onComplete() {
            complete = true;
        }

        @Override
        public void onFailure(Throwable failure) {
            malformed = true;
        }
    }
}
