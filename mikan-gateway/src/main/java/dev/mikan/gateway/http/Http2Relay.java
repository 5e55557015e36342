package dev.mikan.gateway.http;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.HOST;
import static java.util.Objects.requireNonNull;

import dev.mikan.gateway.http.RequestGuard.Admitted;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaderValidationUtil;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2EventAdapter;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.util.AsciiString;
import io.netty.util.collection.IntObjectHashMap;
import io.netty.util.collection.IntObjectMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Relays HTTP/2 between a guest and one host. A stream has the same number at both ends.
 *
 * <p>Each request is checked when its headers come, and a rejected one is answered on its own stream. Data opens its
 * sender's window only once it has been written to the other end. A reset is passed on with its code.
 *
 * <p>When the host says GOAWAY or closes, the guest is told GOAWAY. Replies that are whole are still delivered, requests
 * that the host never took are refused so that the guest may send them again, and the connection closes after the last.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Those of addListener are the futures that were listened to.
final class Http2Relay implements Link.Stage {
    /** About what an open stream takes at both ends. */
    private static final int STREAM_BYTES = 2048;

    private static final int STREAMS_WHEN_EXHAUSTED = 4;

    /** A smaller piece is copied, so that it does not keep the whole buffer that it came in. */
    private static final int MIN_SHARED_BYTES = 4096;

    private final Link link;
    private final RequestGuard guard;
    private final @Nullable Rejection noHost;
    private final SecretSwap swap = new SecretSwap();
    private final IntObjectMap<Exchange> exchanges = new IntObjectHashMap<>();
    private final Http2Codec guest;
    private final @Nullable Http2Codec host;
    private boolean retiring;

    private static final class Exchange {
        final int id;
        final boolean isHead;

        /** Whether the host has the stream, or will get it. */
        boolean atHost;

        boolean requestEnded;

        /** Set once the head of the final reply has been sent on. */
        @Nullable
        ReplyBody replyBody;

        /** The write that ends the reply. */
        @Nullable
        ChannelFuture replyEnd;

        Exchange(int id, boolean isHead) {
            this.id = id;
            this.isHead = isHead;
        }
    }

    /** With {@code noHost}, the connection to the host failed, and that is the answer to each request. */
    Http2Relay(Link link, RequestGuard guard, @Nullable Rejection noHost) {
        this.link = link;
        this.guard = guard;
        this.noHost = noHost;
        guest = new Http2Codec(link.guest(), true, new FromGuest());
        Peer hostPeer = link.host();
        host = hostPeer == null ? null : new Http2Codec(hostPeer, false, new FromHost());
        link.limitTime(link.timeouts().idle());
    }

    @Override
    public void advance() {
        if (host != null) {
            host.feed(link.budget());
            if (host.peer().isDrained() || !host.peer().channel().isActive()) {
                // Closing it closes its streams, a moment later. The guest hears of those before the GOAWAY.
                link.closeHost();
                retiring |= host.connection().numActiveStreams() == 0;
            }
        }
        guest.feed(link.budget());
        if (retiring) {
            guest.goAway();
        }
        // A guest that has stopped sending can open no window, so its streams cannot go on.
        if (guest.peer().isDrained() || (retiring && exchanges.isEmpty())) {
            if (host != null) {
                host.peer().channel().flush();
            }
            link.finish();
        }
    }

    @Override
    public boolean expire() {
        retiring = true;
        return exchanges.isEmpty();
    }

    private void begin(int id, Http2Headers headers, boolean end) {
        int maxStreams = link.budget().isExhausted() ? STREAMS_WHEN_EXHAUSTED : Http2Codec.MAX_STREAMS;
        if (exchanges.size() >= maxStreams || (retiring && noHost == null)) {
            guest.reset(id, Http2Error.REFUSED_STREAM.code());
            return;
        }
        var exchange = new Exchange(id, AsciiString.contentEquals("HEAD", headers.method()));
        exchange.requestEnded = end;
        exchanges.put(id, exchange);
        link.hold(STREAM_BYTES);
        link.limitSilence(link.timeouts().silence());
        try {
            send(exchange, headers, admit(headers));
        } catch (Rejection rejection) {
            reject(exchange, rejection);
        }
    }

    private Admitted admit(Http2Headers headers) {
        String method = Objects.toString(headers.method(), "");
        if (method.isEmpty()
                || HttpHeaderValidationUtil.validateToken(method) != -1
                || hasLineBreak(headers)
                || headers.getAll(HOST).size() > 1
                || headers.contains(Http2Headers.PseudoHeaderName.PROTOCOL.value())) {
            throw Rejection.badRequest("The request's headers are not well-formed HTTP/2. Send one method and one host,"
                    + " and no line break in a value.");
        }
        var authorities = new ArrayList<String>();
        if (headers.authority() != null) {
            authorities.add(headers.authority().toString());
        }
        headers.getAll(HOST).forEach(value -> authorities.add(value.toString()));
        return guard.admit(
                method, Objects.toString(headers.scheme(), ""), Objects.toString(headers.path(), ""), authorities);
    }

    /** A host may pass a request on in HTTP/1.1, where a line break would begin another header or request. */
    private static boolean hasLineBreak(Http2Headers headers) {
        for (Map.Entry<CharSequence, CharSequence> header : headers) {
            if (header.getValue().chars().anyMatch(c -> c == '\r' || c == '\n' || c == 0)) {
                return true;
            }
        }
        return false;
    }

    private void send(Exchange exchange, Http2Headers headers, Admitted admitted) {
        if (host == null) {
            throw requireNonNull(noHost);
        }
        var sent = new DefaultHttp2Headers(false);
        List<String> secrets = swap.swapRequest(
                admitted.secrets(), admitted.method(), headers.iterator(), (name, value) -> add(sent, name, value));
        retiring |= swap.remembersTooMuch();
        guard.reportSent(admitted, secrets);
        exchange.atHost = true;
        host.writeHeaders(guest.peer(), exchange.id, sent, exchange.requestEnded)
                .addListener(written -> {
                    if (!written.isSuccess()) {
                        hostLeft(exchange, Http2Error.REFUSED_STREAM.code());
                    }
                });
    }

    private static void add(Http2Headers headers, CharSequence name, CharSequence value) {
        headers.add(AsciiString.of(name).toLowerCase(), AsciiString.of(value));
    }

    private void reject(Exchange exchange, Rejection rejection) {
        link.await(guard.record(rejection), (recorded, failure) -> {
            if (!exchanges.containsKey(exchange.id)) {
                return;
            }
            byte[] body = rejection.body();
            Http2Headers headers = new DefaultHttp2Headers()
                    .status(rejection.status().codeAsText())
                    .set(CONTENT_TYPE, Rejection.CONTENT_TYPE)
                    .setInt(CONTENT_LENGTH, body.length);
            ChannelFuture written = guest.writeHeaders(guest.peer(), exchange.id, headers, exchange.isHead);
            if (!exchange.isHead) {
                written = guest.writeData(guest.peer(), exchange.id, Unpooled.wrappedBuffer(body), true);
            }
            stopRequestAfter(exchange, written);
            if (noHost != null) {
                // Only now: some clients drop their open streams when they are told GOAWAY.
                written.addListener(sent -> retiring = true);
            }
        });
    }

    /** Once the whole reply is out, tells a guest that is still sending to stop. Sooner, the reset would drop the reply. */
    private void stopRequestAfter(Exchange exchange, ChannelFuture replyEnd) {
        replyEnd.addListener(written -> {
            if (!exchange.requestEnded) {
                guest.reset(exchange.id, Http2Error.NO_ERROR.code());
            }
        });
    }

    private void hostLeft(Exchange exchange, long code) {
        if (exchange.atHost) {
            exchange.atHost = false;
            if (exchange.replyEnd != null) {
                stopRequestAfter(exchange, exchange.replyEnd);
            } else {
                guest.reset(exchange.id, code);
            }
            link.wake();
        }
    }

    private void guestLeft(Exchange exchange, long code) {
        boolean isWhole = exchange.requestEnded && exchange.replyEnd != null;
        if (exchange.atHost && !isWhole) {
            exchange.atHost = false;
            requireNonNull(host).reset(exchange.id, code);
        }
    }

    private static ByteBuf keep(ByteBuf data) {
        return data.readableBytes() < MIN_SHARED_BYTES ? Unpooled.copiedBuffer(data) : data.retainedSlice();
    }

    /** Netty has two forms of this call. Priorities are not passed on. */
    private abstract static class Frames extends Http2EventAdapter {
        @Override
        public final void onHeadersRead(
                ChannelHandlerContext ctx,
                int id,
                Http2Headers headers,
                int dependency,
                short weight,
                boolean exclusive,
                int padding,
                boolean end)
                throws Http2Exception {
            onHeadersRead(ctx, id, headers, padding, end);
        }
    }

    private final class FromGuest extends Frames {
        @Override
        public void onHeadersRead(ChannelHandlerContext ctx, int id, Http2Headers headers, int padding, boolean end)
                throws Http2Exception {
            Exchange exchange = exchanges.get(id);
            if (exchange == null) {
                begin(id, headers, end);
                return;
            }
            if (!end || hasLineBreak(headers) || headers.names().stream().anyMatch(name -> name.charAt(0) == ':')) {
                throw Http2Exception.streamError(id, Http2Error.PROTOCOL_ERROR, "Malformed trailers");
            }
            exchange.requestEnded = true;
            if (exchange.atHost) {
                requireNonNull(host).writeHeaders(guest.peer(), id, headers, true);
            }
        }

        @Override
        public int onDataRead(ChannelHandlerContext ctx, int id, ByteBuf data, int padding, boolean end) {
            Exchange exchange = exchanges.get(id);
            int size = data.readableBytes();
            if (exchange != null) {
                exchange.requestEnded = end;
            }
            if (exchange == null || !exchange.atHost) {
                return size + padding;
            }
            requireNonNull(host)
                    .writeData(guest.peer(), id, keep(data), end)
                    .addListener(written -> guest.consume(id, size));
            return padding;
        }

        @Override
        public void onRstStreamRead(ChannelHandlerContext ctx, int id, long code) {
            Exchange exchange = exchanges.get(id);
            if (exchange != null) {
                guestLeft(exchange, code);
            }
        }

        @Override
        public void onGoAwayRead(ChannelHandlerContext ctx, int lastId, long code, ByteBuf debugData) {
            retiring = true;
        }

        @Override
        public void onStreamClosed(Http2Stream stream) {
            Exchange exchange = exchanges.remove(stream.id());
            if (exchange != null) {
                guestLeft(exchange, Http2Error.CANCEL.code());
                link.hold(-STREAM_BYTES);
                if (exchanges.isEmpty()) {
                    link.limitTime(link.timeouts().idle());
                }
                link.wake();
            }
        }
    }

    private final class FromHost extends Frames {
        /** The host took no stream after this one. */
        private int lastTaken = Integer.MAX_VALUE;

        @Override
        public void onHeadersRead(ChannelHandlerContext ctx, int id, Http2Headers headers, int padding, boolean end) {
            Exchange exchange = exchanges.get(id);
            if (exchange == null || !exchange.atHost) {
                return;
            }
            Peer cause = requireNonNull(host).peer();
            SecretSwap.Reply hide = swap.reply();
            var shown = new DefaultHttp2Headers(false);
            hide.headers(headers.iterator(), (name, value) -> add(shown, name, value));
            if (exchange.replyBody != null) {
                ByteBuf rest = exchange.replyBody.next(Unpooled.EMPTY_BUFFER, true);
                if (rest.isReadable()) {
                    guest.writeData(cause, id, rest, false);
                }
            } else if (!Objects.toString(headers.status(), "").startsWith("1")) {
                exchange.replyBody = new ReplyBody(
                        link,
                        hide.body(),
                        headers.contains(CONTENT_LENGTH),
                        Objects.toString(headers.get(CONTENT_TYPE), ""),
                        bytes -> sendLate(exchange, bytes));
                if (!hide.keepsLength() && !end && !exchange.isHead) {
                    shown.remove(CONTENT_LENGTH);
                }
            }
            ChannelFuture written = guest.writeHeaders(cause, id, shown, end);
            exchange.replyEnd = end ? written : null;
        }

        @Override
        public int onDataRead(ChannelHandlerContext ctx, int id, ByteBuf data, int padding, boolean end)
                throws Http2Exception {
            Exchange exchange = exchanges.get(id);
            int size = data.readableBytes();
            if (exchange == null || !exchange.atHost) {
                return size + padding;
            }
            if (exchange.replyBody == null) {
                throw Http2Exception.streamError(id, Http2Error.PROTOCOL_ERROR, "Data before the headers");
            }
            ByteBuf shown = exchange.replyBody.next(keep(data), end);
            if (!shown.isReadable() && !end) {
                shown.release();
                return size + padding;
            }
            Http2Codec from = requireNonNull(host);
            ChannelFuture written =
                    guest.writeData(from.peer(), id, shown, end).addListener(done -> from.consume(id, size));
            exchange.replyBody.sent(written);
            exchange.replyEnd = end ? written : null;
            return padding;
        }

        private void sendLate(Exchange exchange, ByteBuf bytes) {
            if (exchange.atHost) {
                guest.writeData(requireNonNull(host).peer(), exchange.id, bytes, false);
            } else {
                bytes.release();
            }
        }

        @Override
        public void onRstStreamRead(ChannelHandlerContext ctx, int id, long code) {
            Exchange exchange = exchanges.get(id);
            if (exchange != null) {
                // A reset drops what is queued for its stream.
                guest.peer().channel().flush();
                hostLeft(exchange, code);
            }
        }

        @Override
        public void onPushPromiseRead(
                ChannelHandlerContext ctx, int id, int promisedId, Http2Headers headers, int padding)
                throws Http2Exception {
            throw Http2Exception.connectionError(Http2Error.PROTOCOL_ERROR, "Push is off");
        }

        @Override
        public void onGoAwayReceived(int lastId, long code, ByteBuf debugData) {
            lastTaken = lastId;
            retiring = true;
        }

        @Override
        public void onStreamClosed(Http2Stream stream) {
            Exchange exchange = exchanges.get(stream.id());
            if (exchange != null) {
                hostLeft(
                        exchange,
                        (stream.id() > lastTaken ? Http2Error.REFUSED_STREAM : Http2Error.INTERNAL_ERROR).code());
            }
        }
    }
}
