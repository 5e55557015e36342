package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;

/** Either end of an HTTP connection, byte for byte. In the texts here, a line feed stands for CRLF. */
record RawHttp(Socket socket) implements AutoCloseable {
    static final int PATIENCE_MILLIS = 60_000;

    RawHttp {
        try {
            socket.setSoTimeout(PATIENCE_MILLIS);
        } catch (SocketException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Connects to a link's port on loopback, as a browser would, and sends a request's head. */
    static RawHttp visit(URI link, String methodAndPath, String... headers) throws IOException {
        return visit(link.getPort(), link.getAuthority(), methodAndPath, headers);
    }

    static RawHttp visit(int port, String host, String methodAndPath, String... headers) throws IOException {
        var visitor = new RawHttp(new Socket(InetAddress.getLoopbackAddress(), port));
        visitor.send(methodAndPath + " HTTP/1.1\nHost: " + host + "\n"
                + (headers.length == 0 ? "" : String.join("\n", headers) + "\n") + "\n");
        return visitor;
    }

    /** The whole response to a GET. */
    static String fetch(URI link, String path, String... headers) throws IOException {
        try (RawHttp visitor = visit(link, "GET " + path, headers)) {
            return visitor.readResponse();
        }
    }

    void send(String text) throws IOException {
        socket.getOutputStream().write(text.replace("\n", "\r\n").getBytes(ISO_8859_1));
    }

    String readHead() throws IOException {
        return readUntil("\n\n");
    }

    /** The head and the body, which keeps its chunks' framing. */
    String readResponse() throws IOException {
        String head = readHead();
        if (head.contains("Transfer-Encoding: chunked")) {
            return head + readUntil("0\n\n");
        }
        int length = Integer.parseInt(head.replaceFirst("(?s).*\nContent-Length: (\\d+).*", "$1"));
        return head + new String(socket.getInputStream().readNBytes(length), ISO_8859_1);
    }

    String readUntil(String end) throws IOException {
        var text = new StringBuilder();
        while (text.indexOf(end, Math.max(0, text.length() - end.length())) < 0) {
            int next = socket.getInputStream().read();
            if (next < 0) {
                throw new EOFException("The connection ended after: " + text);
            } else if (next != '\r') {
                text.append((char) next);
            }
        }
        return text.toString();
    }

    /** Waits for the other side to close or reset the connection, and returns what came before. */
    String readToEnd() throws IOException {
        var text = new StringBuilder();
        try {
            for (int next; (next = socket.getInputStream().read()) >= 0; ) {
                text.append((char) next);
            }
        } catch (SocketException reset) {
            // That ends it too.
        }
        return text.toString().replace("\r", "");
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
