package dev.mikan.app.preview;

import dev.mikan.PortConnection;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;

/**
 * Passes one request to a server in a sandbox, and its response back, on a connection that serves no other request. Both
 * bodies are streamed, so a side that stalls holds up this call alone.
 */
final class ProxyCall {
    private final Request request;
    private final Response response;
    private final PortConnection connection;
    private final ResponseHeaders responseHeaders;
    private final ResponseReader reader;
    private final Upload upload;
    private final Runnable onEnd;

    /** @param onEnd called once, when the connection has been closed. For a WebSocket that is after {@link #run}. */
    ProxyCall(
            Request request,
            Response response,
            PortConnection connection,
            ResponseHeaders responseHeaders,
            Runnable onEnd) {
        this.request = request;
        this.response = response;
        this.connection = connection;
        this.responseHeaders = responseHeaders;
        this.onEnd = onEnd;
        reader = new ResponseReader(connection.input(), request.getMethod().equals("HEAD"));
        upload = new Upload(request, connection);
    }

    /**
     * Returns false if the server gave no valid response, and the visitor got a plain page that says so.
     *
     * @throws IOException if the visitor left, or the response broke off after it had begun
     */
    boolean run(byte[] head) throws IOException {
        boolean handedOver = false;
        try {
            upload.start(head);
            int status = reader.readHead();
            if (status == HttpStatus.SWITCHING_PROTOCOLS_101) {
                openTunnel();
                handedOver = true;
                return true;
            }
            copyResponse(status);
            connection.close();
            upload.finish();
            return true;
        } catch (IOException e) {
            connection.reset();
            upload.stopWatching();
            if (response.isCommitted() || upload.hasVisitorLeft()) {
                throw e;
            }
            ErrorPage.BAD_RESPONSE.send(response);
            upload.finish();
            return false;
        } finally {
            if (!handedOver) {
                upload.stopWatching();
                connection.close();
                onEnd.run();
            }
        }
    }

    private void openTunnel() throws IOException {
        if (!RequestHead.asksForWebSocket(request) || !reader.headers().contains(HttpHeader.UPGRADE, "websocket")) {
            throw new IOException("The server switched to a protocol that was not asked for");
        }
        upload.stopWatching();
        response.setStatus(HttpStatus.SWITCHING_PROTOCOLS_101);
        responseHeaders.copy(reader.headers(), response.getHeaders());
        response.getHeaders().put("Connection", "Upgrade").put("Upgrade", "websocket");
        new WebSocketTunnel(request, connection, reader).takeOver(request, onEnd);
    }

    private void copyResponse(int status) throws IOException {
        response.setStatus(status);
        responseHeaders.copy(reader.headers(), response.getHeaders());
        boolean bodiless = status == HttpStatus.NO_CONTENT_204 || status == HttpStatus.NOT_MODIFIED_304;
        long length = reader.contentLength();
        if (length >= 0 && !bodiless) {
            response.getHeaders().put(HttpHeader.CONTENT_LENGTH, length);
        }
        if (bodiless || length == 0 || request.getMethod().equals("HEAD")) {
            write(BufferUtil.EMPTY_BUFFER, true);
            return;
        }
        if (length < 0) {
            // An event stream's client waits for the headers, and the first event may be far off.
            write(BufferUtil.EMPTY_BUFFER, false);
        }
        do {
            ByteBuffer part = reader.readContent();
            write(part, reader.isComplete());
        } while (!reader.isComplete());
    }

    private void write(ByteBuffer bytes, boolean last) throws IOException {
        if (last) {
            upload.stopWatching();
        }
        Content.Sink.write(response, last, bytes);
    }
}
