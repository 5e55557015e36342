package dev.mikan.app.preview;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.util.BufferUtil;

/** Reads one HTTP response from an untrusted server, in bounded memory. A malformed or cut one is an IOException. */
final class ResponseReader {
    private static final int MAX_HEADER_BYTES = 32 << 10;
    private static final int MAX_HEADERS = 256;
    private static final int MAX_INTERIM_RESPONSES = 8;

    private final ReadBuffer input;
    private final boolean toHead;
    private final HttpParser parser = new HttpParser(new Events(), MAX_HEADER_BYTES);
    private final HttpFields.Mutable headers = HttpFields.build();
    private ByteBuffer unparsed = BufferUtil.EMPTY_BUFFER;
    private ByteBuffer content = BufferUtil.EMPTY_BUFFER;
    private int status;
    private boolean headComplete;
    private boolean complete;
    private boolean malformed;

    /** @param toHead whether the request was a HEAD, whose response has no body whatever its headers say */
    ResponseReader(InputStream in, boolean toHead) {
        this.input = new ReadBuffer(in);
        this.toHead = toHead;
        parser.setHeaderCacheSize(0);
        parser.setHeaderCacheCaseSensitive(true);
    }

    /** Reads to the end of the headers, and returns the status. It skips interim responses, but not a 101. */
    int readHead() throws IOException {
        for (int skipped = 0; skipped <= MAX_INTERIM_RESPONSES; skipped++) {
            parser.setHeadResponse(toHead);
            parseUntil(() -> headComplete);
            if (!HttpStatus.isInterim(status)) {
                return status;
            }
            parseUntil(() -> complete);
            parser.reset();
            headers.clear();
            headComplete = false;
            complete = false;
        }
        throw new IOException("The server sent too many interim responses");
    }

    HttpFields headers() {
        return headers;
    }

    /** The declared length of the body, or -1. */
    long contentLength() {
        return parser.getContentLength();
    }

    /** The next part of the body, which is valid until the next call. It is empty only at the end. */
    ByteBuffer readContent() throws IOException {
        content = BufferUtil.EMPTY_BUFFER;
        parseUntil(() -> complete || content.hasRemaining());
        return content;
    }

    /** Whether the part that was read last is known to be the final one. */
    boolean isComplete() {
        return complete || (contentLength() > 0 && parser.getContentRead() == contentLength());
    }

    /** After a 101: the next raw bytes, which are valid until the next call. It is empty only at the end. */
    ByteBuffer readRaw() throws IOException {
        ByteBuffer early = unparsed;
        unparsed = BufferUtil.EMPTY_BUFFER;
        return early.hasRemaining() ? early : input.read();
    }

    private void parseUntil(BooleanSupplier done) throws IOException {
        while (!done.getAsBoolean()) {
            boolean paused = parseNext();
            if (malformed || headers.size() > MAX_HEADERS) {
                throw new IOException("The server's response is malformed or cut off");
            }
            if (!paused && !unparsed.hasRemaining()) {
                if (parser.isAtEOF()) {
                    throw new IOException("The server's response is cut off");
                }
                unparsed = input.read();
                if (!unparsed.hasRemaining()) {
                    parser.atEOF();
                }
            }
        }
    }

    private boolean parseNext() {
        try {
            return parser.parseNext(unparsed);
        } catch (AssertionError e) {
            // With assertions enabled, Jetty trips over its own error when the headers of a 200 are cut off or too
            // long.
            malformed = true;
            return true;
        }
    }

    /** A method that returns true pauses the parser. */
    private final class Events implements HttpParser.ResponseHandler {
        @Override
        public void startResponse(HttpVersion version, int code, String reason) {
            status = code;
            malformed |= code < 100 || code > 599;
        }

        @Override
        public void parsedHeader(HttpField field) {
            headers.add(field);
        }

        @Override
        public boolean headerComplete() {
            headComplete = true;
            return true;
        }

        @Override
        public boolean content(ByteBuffer part) {
            content = part;
            return true;
        }

        @Override
        public boolean contentComplete() {
            return false;
        }

        @Override
        public boolean messageComplete() {
            complete = true;
            return true;
        }

        @Override
        public void earlyEOF() {
            malformed = true;
        }

        @Override
        public void badMessage(HttpException failure) {
            malformed = true;
        }
    }
}
