package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;

/**
 * A socket that a test reads and writes byte for byte. Each char is one byte.
 *
 * @param raw the socket below TLS
 */
record Wire(Socket socket, Socket raw) {
    Wire(Socket socket) {
        this(socket, socket);
    }

    /** A head from its lines, with the empty line that ends it. */
    static String head(String... lines) {
        return String.join("\r\n", lines) + "\r\n\r\n";
    }

    static String chunk(String text) {
        return Integer.toHexString(text.length()) + "\r\n" + text + "\r\n";
    }

    Wire send(String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
        return this;
    }

    String read(int count) throws IOException {
        return new String(socket.getInputStream().readNBytes(count), ISO_8859_1);
    }

    /** Reads exactly this text. */
    Wire expect(String text) throws IOException {
        assertThat(read(text.length())).isEqualTo(text);
        return this;
    }

    String readHead() throws IOException {
        return readThrough("\r\n\r\n");
    }

    /** The content of the next chunk. After the empty one, the trailers are still to be read. */
    String readChunk() throws IOException {
        int size = Integer.parseInt(readThrough("\r\n").strip(), 16);
        String content = read(size);
        if (size > 0) {
            expect("\r\n");
        }
        return content;
    }

    String readChunks() throws IOException {
        var body = new StringBuilder();
        for (String chunk = readChunk(); !chunk.isEmpty(); chunk = readChunk()) {
            body.append(chunk);
        }
        return body.toString();
    }

    String readToEnd() throws IOException {
        return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
    }

    void reset() throws IOException {
        raw.setSoLinger(true, 0);
        raw.close();
    }

    private String readThrough(String end) throws IOException {
        var text = new StringBuilder();
        while (text.indexOf(end, Math.max(0, text.length() - end.length())) < 0) {
            int next = socket.getInputStream().read();
            if (next < 0) {
                throw new EOFException("The connection ended after: " + text);
            }
            text.append((char) next);
        }
        return text.toString();
    }
}
