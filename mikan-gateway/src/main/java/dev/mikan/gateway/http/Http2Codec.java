package dev.mikan.gateway.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.AbstractHttp2ConnectionHandlerBuilder;
import io.netty.handler.codec.http2.DefaultHttp2Connection;
import io.netty.handler.codec.http2.DefaultHttp2LocalFlowController;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2EventAdapter;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersEncoder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.Map;

/**
 * Reads and writes HTTP/2 at one end, with Netty's connection handler. That answers settings and pings, keeps the windows,
 * and refuses malformed frames.
 *
 * <p>A stream's window opens only as its data is passed on. The connection's window opens at once, so that a stream that
 * nobody reads holds up no other; the {@link BufferBudget} bounds their sum.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel that fails says so through its pipeline.
final class Http2Codec {
    static final int MAX_STREAMS = 100;

    /**
     * Large, and no round number. git with curl 7.88, as in Debian 12, hangs if a full window leaves it less than 2 KB
     * of a push to send. With a power of two, that would be every push of a file of whole megabytes.
     */
    private static final int GUEST_WINDOW = 1_432_000;

    private static final int HOST_WINDOW = 1024 * 1024;

    private static final int CONNECTION_WINDOW = 8 * 1024 * 1024;
    private static final int MAX_RESETS = 2000;
    private static final int RESET_PERIOD_SECONDS = 10;

    /** Tiny frames take far more memory than their bytes, so a tight budget is checked after each few. */
    private static final int TIGHT_FEED_BYTES = 1024;

    /** What the protocol itself counts for each header. */
    private static final int HEADER_OVERHEAD = 32;

    private final Peer peer;
    private final Http2ConnectionHandler handler;
    private final ChannelHandlerContext context;

    Http2Codec(Peer peer, boolean isGuest, Http2EventAdapter listener) {
        this.peer = peer;
        var connection = new DefaultHttp2Connection(isGuest);
        connection
                .local()
                .flowController(new DefaultHttp2LocalFlowController(
                        connection, DefaultHttp2LocalFlowController.DEFAULT_WINDOW_UPDATE_RATIO, true));
        handler = new Builder(connection, listener).create();
        connection.addListener(listener);
        peer.readAheadFreely();
        peer.channel().pipeline().addLast(handler, new ChannelInboundHandlerAdapter() {
            @Override
            public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                // Netty would log it, and it could quote a header.
                peer.reset();
            }
        });
        context = peer.channel().pipeline().context(handler);
        try {
            connection.local().flowController().incrementWindowSize(connection.connectionStream(), CONNECTION_WINDOW);
        } catch (Http2Exception e) {
            throw new IllegalStateException(e);
        }
    }

    Peer peer() {
        return peer;
    }

    Http2Connection connection() {
        return handler.connection();
    }

    /** Decodes what has come, as far as there is room, and calls the listener. */
    void feed(BufferBudget budget) {
        while (peer.hasRoom() && peer.channel().isActive()) {
            ByteBuf bytes = peer.take(budget.isTight() ? TIGHT_FEED_BYTES : Integer.MAX_VALUE);
            if (bytes == null) {
                return;
            }
            peer.context().fireChannelRead(bytes);
        }
    }

    ChannelFuture writeHeaders(Peer cause, int id, Http2Headers headers, boolean end) {
        int size = 0;
        for (Map.Entry<CharSequence, CharSequence> header : headers) {
            size += header.getKey().length() + header.getValue().length() + HEADER_OVERHEAD;
        }
        return cause.charge(size, handler.encoder().writeHeaders(context, id, headers, 0, end, context.newPromise()));
    }

    ChannelFuture writeData(Peer cause, int id, ByteBuf data, boolean end) {
        int size = data.readableBytes();
        return cause.charge(size, handler.encoder().writeData(context, id, data, 0, end, context.newPromise()));
    }

    /** Resets a stream that is open, or that still waits for the host to take one more. */
    void reset(int id, long code) {
        boolean isWaiting =
                !connection().isServer() && id > connection().local().lastStreamCreated();
        if (peer.channel().isActive() && (isWaiting || connection().stream(id) != null)) {
            handler.encoder().writeRstStream(context, id, code, context.newPromise());
        }
    }

    /** Opens a stream's window by bytes that have been passed on. */
    void consume(int id, int bytes) {
        Http2Stream stream = connection().stream(id);
        try {
            if (stream != null) {
                connection().local().flowController().consumeBytes(stream, bytes);
            }
        } catch (Http2Exception e) {
            handler.onError(context, false, e);
        }
    }

    /** Says that no new stream is taken. Those that are open go on. */
    void goAway() {
        if (!connection().goAwaySent()) {
            handler.goAway(
                    context,
                    connection().remote().lastStreamCreated(),
                    Http2Error.NO_ERROR.code(),
                    Unpooled.EMPTY_BUFFER,
                    context.newPromise());
        }
    }

    private static final class Builder extends AbstractHttp2ConnectionHandlerBuilder<Http2ConnectionHandler, Builder> {
        Builder(Http2Connection connection, Http2EventAdapter listener) {
            var settings = new Http2Settings().maxHeaderListSize(Http1Codec.MAX_HEADER_BYTES);
            if (connection.isServer()) {
                settings.maxConcurrentStreams(MAX_STREAMS).initialWindowSize(GUEST_WINDOW);
                decoderEnforceMaxRstFramesPerWindow(MAX_RESETS, RESET_PERIOD_SECONDS);
                encoderEnforceMaxRstFramesPerWindow(MAX_RESETS, RESET_PERIOD_SECONDS);
            } else {
                settings.pushEnabled(false).initialWindowSize(HOST_WINDOW);
                // A host may take fewer streams than the guest was offered. The others wait.
                encoderEnforceMaxConcurrentStreams(true);
            }
            connection(connection);
            initialSettings(settings);
            frameListener(listener);
            flushPreface(false);
            gracefulShutdownTimeoutMillis(0);
            // No header enters a compression table, where its size would tell a guest that it has guessed a secret.
            headerSensitivityDetector(Http2HeadersEncoder.ALWAYS_SENSITIVE);
        }

        Http2ConnectionHandler create() {
            return build();
        }

        @Override
        protected Http2ConnectionHandler build(
                Http2ConnectionDecoder decoder, Http2ConnectionEncoder encoder, Http2Settings settings) {
            return new Http2ConnectionHandler(decoder, encoder, settings, false, false) {};
        }
    }
}
