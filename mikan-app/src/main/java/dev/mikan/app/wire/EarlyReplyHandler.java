package dev.mikan.app.wire;

import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpHeaderValue;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Adds {@code Connection: close} to a reply that begins before its request's body has been read, as a refusal often does.
 * Jetty may close such a connection afterwards, and a client that was not told would lose its next request on it.
 */
final class EarlyReplyHandler extends Handler.Wrapper {
    EarlyReplyHandler(Handler handler) {
        super(handler);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        long length =
                request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING) ? Long.MAX_VALUE : request.getLength();
        if (length > 0) {
            request.addHttpStreamWrapper(stream -> new CountingStream(stream, length));
        }
        return super.handle(request, response, callback);
    }

    private static final class CountingStream extends HttpStream.Wrapper {
        private long unread;
        private volatile boolean complete;

        CountingStream(HttpStream stream, long length) {
            super(stream);
            unread = length;
        }

        @Override
        public Content.@Nullable Chunk read() {
            Content.Chunk chunk = super.read();
            if (chunk != null) {
                unread -= chunk.remaining();
                complete |= unread == 0 || (chunk.isLast() && !Content.Chunk.isFailure(chunk));
            }
            return chunk;
        }

        @Override
        public void prepareResponse(HttpFields.Mutable headers) {
            if (!complete) {
                headers.put(HttpHeader.CONNECTION, HttpHeaderValue.CLOSE);
            }
            super.prepareResponse(headers);
        }
    }
}
