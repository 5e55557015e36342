package dev.mikan.gateway.http;

import static io.netty.handler.codec.http2.Http2FrameTypes.CONTINUATION;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.PING;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static io.netty.handler.codec.http2.Http2FrameTypes.WINDOW_UPDATE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2HeadersEncoder;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One end of HTTP/2, frame by frame. It opens no window unless the test says so. */
final class Http2Wire {
    static final int MAX_FRAME = 16_384;

    private static final String PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    private static final int END_STREAM = 1;
    private static final int ACK = 1;
    private static final int END_HEADERS = 4;

    final Wire wire;

    /** What the other end has set, and the credit that it has given each stream beyond its first window. */
    final Map<Character, Integer> settings = new HashMap<>();

    final Map<Integer, Integer> credit = new HashMap<>();

    private final DefaultHttp2HeadersEncoder encoder = new DefaultHttp2HeadersEncoder();
    private final DefaultHttp2HeadersDecoder decoder = new DefaultHttp2HeadersDecoder(false, 1 << 20);

    record Frame(int type, int flags, int stream, String payload) {}

    private Http2Wire(Wire wire) {
        this.wire = wire;
    }

    static Http2Wire client(Wire wire) throws IOException {
        return new Http2Wire(wire.send(PREFACE)).send(SETTINGS, 0, 0, "");
    }

    static Http2Wire server(Wire wire) throws IOException {
        return new Http2Wire(wire.expect(PREFACE)).send(SETTINGS, 0, 0, "");
    }

    Http2Wire send(int type, int flags, int stream, String payload) throws IOException {
        wire.send(frame(type, flags, stream, payload));
        return this;
    }

    static String frame(int type, int flags, int stream, String payload) {
        return number(payload.length()).substring(1) + (char) type + (char) flags + number(stream) + payload;
    }

    /** Each line is {@code name: value}. */
    Http2Wire headers(int stream, boolean end, String... lines) throws IOException, Http2Exception {
        var headers = new DefaultHttp2Headers(false);
        for (String line : lines) {
            int colon = line.indexOf(": ");
            headers.add(line.substring(0, colon), line.substring(colon + 2));
        }
        ByteBuf block = Unpooled.buffer();
        encoder.encodeHeaders(stream, headers, block);
        for (int type = HEADERS; block.isReadable(); type = CONTINUATION) {
            String part = block.readString(Math.min(MAX_FRAME, block.readableBytes()), ISO_8859_1);
            send(
                    type,
                    (end && type == HEADERS ? END_STREAM : 0) | (block.isReadable() ? 0 : END_HEADERS),
                    stream,
                    part);
        }
        return this;
    }

    Http2Wire data(int stream, boolean end, String text) throws IOException {
        return send(DATA, end ? END_STREAM : 0, stream, text);
    }

    Http2Wire reset(int stream, Http2Error error) throws IOException {
        return send(RST_STREAM, 0, stream, number((int) error.code()));
    }

    Http2Wire openWindow(int stream, int bytes) throws IOException {
        return send(WINDOW_UPDATE, 0, stream, number(bytes));
    }

    Http2Wire set(char setting, int value) throws IOException {
        return send(SETTINGS, 0, 0, "\0" + setting + number(value));
    }

    Http2Wire goAway(int lastStream, String debugData) throws IOException {
        return send(GO_AWAY, 0, 0, number(lastStream) + number(0) + debugData);
    }

    /** Returns once the other end has handled all that was sent. No other event may come meanwhile. */
    Http2Wire sync() throws IOException, Http2Exception {
        return send(PING, 0, 0, "12345678").expect("PONG");
    }

    Http2Wire expect(String... events) throws IOException, Http2Exception {
        for (String event : events) {
            assertThat(next()).isEqualTo(event);
        }
        return this;
    }

    /** The next frame that is not housekeeping, in words. */
    String next() throws IOException, Http2Exception {
        while (true) {
            Frame frame = read();
            String start = frame.stream + " ";
            String end = (frame.flags & END_STREAM) == 0 ? "" : " END";
            ByteBuffer payload = ByteBuffer.wrap(frame.payload.getBytes(ISO_8859_1));
            switch (frame.type) {
                case HEADERS -> {
                    return start + "HEADERS " + readHeaders(frame) + end;
                }
                case DATA -> {
                    return start + "DATA " + frame.payload + end;
                }
                case RST_STREAM -> {
                    return start + "RESET " + Http2Error.valueOf(payload.getInt());
                }
                case GO_AWAY -> {
                    return "GOAWAY " + payload.getInt() + " " + Http2Error.valueOf(payload.getInt())
                            + frame.payload.substring(8);
                }
                case PING -> {
                    return "PONG";
                }
                case WINDOW_UPDATE -> credit.merge(frame.stream, payload.getInt(), Integer::sum);
                case SETTINGS -> {
                    while (payload.hasRemaining()) {
                        settings.put(payload.getChar(), payload.getInt());
                    }
                    if (frame.flags != ACK) {
                        send(SETTINGS, ACK, 0, "");
                    }
                }
                default -> throw new AssertionError("Unexpected " + frame);
            }
        }
    }

    private List<String> readHeaders(Frame first) throws IOException, Http2Exception {
        var block = new StringBuilder(first.payload);
        for (Frame frame = first; (frame.flags & END_HEADERS) == 0; ) {
            frame = read();
            block.append(frame.payload);
        }
        var lines = new ArrayList<String>();
        decoder.decodeHeaders(first.stream, Unpooled.copiedBuffer(block, ISO_8859_1))
                .forEach(header -> lines.add(header.getKey() + ": " + header.getValue()));
        return lines;
    }

    private Frame read() throws IOException {
        ByteBuf head = Unpooled.copiedBuffer(wire.read(9), ISO_8859_1);
        if (!head.isReadable()) {
            throw new EOFException();
        }
        int length = head.readUnsignedMedium();
        return new Frame(head.readByte(), head.readByte(), head.readInt(), wire.read(length));
    }

    static String number(int value) {
        return new String(ByteBuffer.allocate(4).putInt(value).array(), ISO_8859_1);
    }
}
