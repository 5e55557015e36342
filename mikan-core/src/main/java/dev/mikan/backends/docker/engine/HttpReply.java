package dev.mikan.backends.docker.engine;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/**
 * An HTTP/1.1 reply. Reading it takes no byte from the stream beyond the head, so an upgraded connection loses nothing.
 *
 * @param headers by lower-case name
 * @param body throws if the connection ends before the body does
 */
record HttpReply(int status, Map<String, String> headers, InputStream body) {
    private static final int MAX_LINE_BYTES = 16 << 10;
    private static final int MAX_HEADERS = 100;

    /** Reads the head. {@code headOnly} says that the request was a HEAD, whose reply has no body. */
    static HttpReply read(InputStream in, boolean headOnly) throws IOException {
        String[] start = line(in).split(" ", 3);
        if (start.length < 2 || !start[0].startsWith("HTTP/1.") || start[1].length() != 3) {
            throw new IOException("what answers there does not speak HTTP");
        }
        int status = (int) number(start[1], 10);
        var headers = new HashMap<String, String>();
        int count = 0;
        for (String line = line(in); !line.isEmpty(); line = line(in)) {
            int colon = line.indexOf(':');
            if (colon < 1 || ++count > MAX_HEADERS) {
                throw new IOException("the reply's headers are malformed");
            }
            headers.put(
                    line.substring(0, colon).toLowerCase(Locale.ROOT),
                    line.substring(colon + 1).strip());
        }
        String length = headers.get("content-length");
        InputStream body;
        if (headOnly || status == 204 || status == 304) {
            body = InputStream.nullInputStream();
        } else if ("chunked".equalsIgnoreCase(headers.get("transfer-encoding"))) {
            body = new Body(in, 0, true);
        } else {
            body = length == null || status == 101 ? in : new Body(in, number(length, 10), false);
        }
        return new HttpReply(status, headers, body);
    }

    /** The whole body, which may hold up to {@code limit} bytes. */
    byte[] bytes(int limit) throws IOException {
        byte[] bytes = body.readNBytes(limit + 1);
        if (bytes.length > limit) {
            throw new IOException("the reply is longer than " + limit + " bytes");
        }
        return bytes;
    }

    private static String line(InputStream in) throws IOException {
        var line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw cutShort();
            }
            if (line.length() == MAX_LINE_BYTES) {
                throw new IOException("a line of the reply is longer than " + MAX_LINE_BYTES + " bytes");
            }
            line.append((char) next);
        }
        return line.toString().strip();
    }

    private static long number(String digits, int radix) throws IOException {
        try {
            long number = Long.parseUnsignedLong(digits, radix);
            if (number >= 0) {
                return number;
            }
        } catch (NumberFormatException e) {
            // Refused below.
        }
        throw new IOException("the reply holds a malformed number");
    }

    private static EOFException cutShort() {
        return new EOFException("the connection ended in the middle of the reply");
    }

    /** A body of known length, or one in chunks. */
    private static final class Body extends BulkInputStream {
        private final InputStream in;
        private long left;
        private boolean moreChunks;
        private boolean afterChunk;

        Body(InputStream in, long length, boolean chunked) {
            this.in = in;
            this.left = length;
            this.moreChunks = chunked;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            if (length == 0) {
                return 0;
            }
            if (left == 0 && moreChunks) {
                if (afterChunk && !line(in).isEmpty()) {
                    throw new IOException("a chunk of the reply is longer than it said");
                }
                left = number(line(in).split(";", 2)[0].strip(), 16);
                moreChunks = left > 0;
                afterChunk = true;
            }
            if (left == 0) {
                return -1;
            }
            int count = in.read(bytes, offset, (int) Math.min(length, left));
            if (count < 0) {
                throw cutShort();
            }
            left -= count;
            return count;
        }
    }
}
