package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.util.AsciiString;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes HTTP/1.1 at one end, with Netty's codecs.
 *
 * <p>The decoder is not in the pipeline, where it would decode all that has come. It is asked for one part at a time, so
 * that pipelined requests wait as bytes, and what follows a WebSocket's handshake is never taken for HTTP.
 */
final class Http1Codec {
    static final int MAX_LINE_BYTES = 32 * 1024;
    static final int MAX_HEADER_BYTES = 64 * 1024;
    static final int MAX_HEADERS = 500;

    /** A value was checked when it was read, or comes from the vault, where it may begin with a space. */
    private static final DefaultHttpHeadersFactory UNCHECKED =
            DefaultHttpHeadersFactory.headersFactory().withValidation(false);

    private interface Decoder {
        void decodeNext(ChannelHandlerContext context, ByteBuf in, List<Object> out) throws Exception;
    }

    private final Peer peer;
    private final Decoder decoder;
    private final ChannelHandler encoder;
    private final List<Object> decoded = new ArrayList<>(2);
    private ByteBuf unread = Unpooled.EMPTY_BUFFER;
    private int headers;
    private int bytesSincePart;
    private int longestWait;

    private Http1Codec(Peer peer, boolean isGuest, BooleanSupplier answersHead) {
        this.peer = peer;
        decoder = isGuest ? new RequestDecoder() : new ReplyDecoder(answersHead);
        encoder = isGuest ? new ReplyEncoder(answersHead) : new RequestEncoder();
        peer.channel().pipeline().addLast(encoder);
    }

    /** Reads requests and writes replies. {@code answersHead} says whether the open request is a HEAD. */
    static Http1Codec forGuest(Peer guest, BooleanSupplier answersHead) {
        return new Http1Codec(guest, true, answersHead);
    }

    /** Writes requests and reads replies. */
    static Http1Codec forHost(Peer host, BooleanSupplier answersHead) {
        return new Http1Codec(host, false, answersHead);
    }

    static HttpHeaders newHeaders() {
        return UNCHECKED.newHeaders();
    }

    Peer peer() {
        return peer;
    }

    /** The next head or piece of a body, or null if more must come first. The caller releases it. */
    @Nullable
    HttpObject next() {
        while (decoded.isEmpty()) {
            if (!decodeSome() && !takeMore()) {
                return null;
            }
        }
        bytesSincePart = 0;
        HttpObject part = (HttpObject) decoded.removeFirst();
        if (part instanceof LastHttpContent) {
            headers = 0;
        }
        return part;
    }

    /** Whether bytes have come that {@link #next} has not given out. */
    boolean hasInput() {
        return !decoded.isEmpty() || unread.isReadable() || peer.hasInput();
    }

    /** The size of the largest head so far, whole or not. The decoder keeps a buffer of up to that size. */
    int largestHead() {
        return longestWait;
    }

    /** Stops speaking HTTP, and gives the bytes that were taken from the peer but not decoded. */
    ByteBuf detach() {
        if (peer.channel().pipeline().context(encoder) != null) {
            peer.channel().pipeline().remove(encoder);
        }
        ByteBuf rest = unread;
        unread = Unpooled.EMPTY_BUFFER;
        return rest;
    }

    void release() {
        decoded.forEach(ReferenceCountUtil::release);
        decoded.clear();
        replaceUnread(Unpooled.EMPTY_BUFFER);
    }

    private boolean decodeSome() {
        int before = unread.readableBytes();
        if (before == 0) {
            return false;
        }
        try {
            decoder.decodeNext(peer.context(), unread, decoded);
        } catch (Exception e) {
            throw new IllegalStateException(e); // Bad input does not get here: it is marked in the part.
        }
        int used = before - unread.readableBytes();
        bytesSincePart += used;
        if (decoded.isEmpty() || decoded.getFirst() instanceof HttpMessage) {
            int waiting = bytesSincePart + (used == 0 ? before : 0);
            longestWait = Math.clamp(waiting, longestWait, MAX_LINE_BYTES + MAX_HEADER_BYTES);
        }
        if (!unread.isReadable()) {
            replaceUnread(Unpooled.EMPTY_BUFFER);
        }
        return used > 0 || !decoded.isEmpty();
    }

    private boolean takeMore() {
        ByteBuf more = peer.take();
        if (more == null) {
            return false;
        }
        if (unread.isReadable()) {
            replaceUnread(Unpooled.buffer(unread.readableBytes() + more.readableBytes())
                    .writeBytes(unread)
                    .writeBytes(more));
            more.release();
        } else {
            replaceUnread(more);
        }
        return true;
    }

    private void replaceUnread(ByteBuf bytes) {
        unread.release();
        unread = bytes;
    }

    /** Tiny headers take far more memory than their bytes. */
    private void countHeader() {
        if (++headers > MAX_HEADERS) {
            throw new TooLongHttpHeaderException("Too many headers");
        }
    }

    private static HttpDecoderConfig limits() {
        return new HttpDecoderConfig()
                .setMaxInitialLineLength(MAX_LINE_BYTES)
                .setMaxHeaderSize(MAX_HEADER_BYTES)
                .setMaxChunkSize(Integer.MAX_VALUE);
    }

    private final class RequestDecoder extends HttpRequestDecoder implements Decoder {
        RequestDecoder() {
            super(limits().setStrictLineParsing(true).setUseRfc9112TransferEncoding(true));
        }

        @Override
        public void decodeNext(ChannelHandlerContext context, ByteBuf in, List<Object> out) throws Exception {
            decode(context, in, out);
        }

        @Override
        protected AsciiString splitHeaderName(byte[] line, int start, int length) {
            countHeader();
            // The superclass gives a few names its own spelling.
            return new AsciiString(line, start, length, true);
        }
    }

    /** As lenient as clients are. The guest gets each reply written anew, so it cannot read one another way. */
    private final class ReplyDecoder extends HttpResponseDecoder implements Decoder {
        private final BooleanSupplier answersHead;

        ReplyDecoder(BooleanSupplier answersHead) {
            super(limits().setStrictLineParsing(false)
                    .setUseRfc9112TransferEncoding(false)
                    .setAllowDuplicateContentLengths(true));
            this.answersHead = answersHead;
        }

        @Override
        public void decodeNext(ChannelHandlerContext context, ByteBuf in, List<Object> out) throws Exception {
            decode(context, in, out);
        }

        @Override
        protected AsciiString splitHeaderName(byte[] line, int start, int length) {
            countHeader();
            return super.splitHeaderName(line, start, length);
        }

        @Override
        protected boolean isContentAlwaysEmpty(HttpMessage reply) {
            return answersHead.getAsBoolean()
                    || hasNoBody(((HttpResponse) reply).status().code());
        }
    }

    static boolean hasNoBody(int status) {
        return status < 200 || status == 204 || status == 304;
    }

    private static final class RequestEncoder extends HttpRequestEncoder {
        /** The superclass would encode the bytes of a URL that is not ASCII a second time. */
        @Override
        protected void encodeInitialLine(ByteBuf out, HttpRequest request) {
            out.writeCharSequence(
                    request.method() + " " + request.uri() + " " + request.protocolVersion() + "\r\n", ISO_8859_1);
        }
    }

    private static final class ReplyEncoder extends HttpResponseEncoder {
        private final BooleanSupplier answersHead;

        ReplyEncoder(BooleanSupplier answersHead) {
            this.answersHead = answersHead;
        }

        @Override
        protected boolean isContentAlwaysEmpty(HttpResponse reply) {
            return answersHead.getAsBoolean() || hasNoBody(reply.status().code());
        }

        @Override
        protected void sanitizeHeadersBeforeEncode(HttpResponse reply, boolean isAlwaysEmpty) {
            // The headers stay as the host sent them.
        }
    }
}
