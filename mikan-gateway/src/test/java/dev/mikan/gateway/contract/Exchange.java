package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.io.ByteArrayOutputStream;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A request as a {@link WebServer} received it, and the means to answer it. Its methods block. */
final class Exchange {
    private static final byte[] END = {};

    private final Channel channel;
    private final HttpRequest request;
    private final BlockingQueue<byte[]> parts = new LinkedBlockingQueue<>();
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private volatile HttpHeaders trailers;
    private boolean ended;

    Exchange(Channel channel, HttpRequest request) {
        this.channel = channel;
        this.request = request;
    }

    void received(HttpContent content) {
        if (content.content().isReadable()) {
            parts.add(ByteBufUtil.getBytes(content.content()));
        }
        if (content instanceof LastHttpContent last) {
            trailers = last.trailingHeaders();
            parts.add(END);
        }
    }

    boolean isHttp2() {
        return channel instanceof Http2StreamChannel;
    }

    /** Equal for the requests of one connection. */
    Object connection() {
        return isHttp2() ? channel.parent() : channel;
    }

    String method() {
        return request.method().name();
    }

    /** The path and the query. */
    String target() {
        return request.uri();
    }

    HttpHeaders headers() {
        return request.headers();
    }

    String authorization() {
        return headers().get("authorization");
    }

    /** Known once the body has been read. */
    HttpHeaders trailers() {
        return trailers;
    }

    /** The next part of the body, which is empty at its end. */
    synchronized byte[] read() throws InterruptedException {
        byte[] part = ended ? END : parts.take();
        ended = part.length == 0;
        body.writeBytes(part);
        return part;
    }

    synchronized byte[] body() throws InterruptedException {
        while (!ended) {
            read();
        }
        return body.toByteArray();
    }

    void reply(String text) throws InterruptedException {
        reply(200, Map.of(), text.getBytes(UTF_8));
    }

    /** Reads the whole request, and answers with a body of a stated length. */
    void reply(int status, Map<String, String> headers, byte[] content) throws InterruptedException {
        body();
        DefaultHttpResponse head = head(status, headers);
        HttpUtil.setContentLength(head, content.length);
        channel.writeAndFlush(head).sync();
        channel.writeAndFlush(new DefaultLastHttpContent(Unpooled.wrappedBuffer(content)))
                .sync();
    }

    /** Begins an answer that {@link #send} continues and {@link #end} completes. */
    void begin(Map<String, String> headers) throws InterruptedException {
        DefaultHttpResponse head = head(200, headers);
        HttpUtil.setTransferEncodingChunked(head, true);
        channel.writeAndFlush(head).sync();
    }

    /** Returns once the connection has taken the bytes. */
    void send(byte[] bytes) throws InterruptedException {
        channel.writeAndFlush(new DefaultHttpContent(Unpooled.wrappedBuffer(bytes)))
                .sync();
    }

    void send(String text) throws InterruptedException {
        send(text.getBytes(UTF_8));
    }

    void end(Map<String, String> trailers) throws InterruptedException {
        var last = new DefaultLastHttpContent();
        trailers.forEach(last.trailingHeaders()::add);
        channel.writeAndFlush(last).sync();
    }

    private static DefaultHttpResponse head(int status, Map<String, String> headers) {
        var head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status));
        headers.forEach(head.headers()::add);
        return head;
    }
}
