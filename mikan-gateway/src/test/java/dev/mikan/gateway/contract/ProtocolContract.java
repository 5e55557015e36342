package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.Result;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.UnaryOperator;

/**
 * What the gateway carries, both where it ends the TLS and where it passes it through. No case measures a time: each side
 * sends its next part only once the last has arrived, so a gateway that held a part back would hang.
 */
public abstract class ProtocolContract extends RuleContract {
    @Case
    void aClientHelloMayComeInTwoRecords() throws Exception {
        for (WebServer server : hosts.endedAndPassed()) {
            try (var socket = new GuestSocket(shared, server.name, 443, SplitFirstRecord::new)) {
                socket.startTls(trust);
                assertThat(socket.get(server.name, "/")).endsWith(server.name);
            }
        }
    }

    @Case
    void anUploadThatIsLargerThanEveryWindowArrivesWhole() throws Exception {
        for (WebServer server : hosts.endedAndPassed()) {
            for (String version : HTTP_VERSIONS) {
                String path = WebServer.newPath();
                output(shared, "head -c 3000000 /dev/zero | " + CURL + version + "-T - " + server.url(path));
                assertThat(server.onlyRequest(path).body()).hasSize(3_000_000);
            }
        }
    }

    @Case
    void aLongUrlAndALongHeaderArriveWhole() {
        String header = "h".repeat(10 << 10);
        for (String start : new String[] {"--http1.1 https://", "--http2 https://", "http://"}) {
            for (WebServer server : hosts.endedAndPassed()) {
                String path = server.serve(exchange -> exchange.reply(200, Map.of("x-long", header), new byte[0]));
                String target = path + "?" + "q".repeat(5 << 10);

                assertThat(output(shared, CURL + "-i -H 'X-Long: " + header + "' " + start + server.name + target))
                        .contains("x-long: " + header + "\r\n");

                assertThat(server.onlyRequest(path).target()).isEqualTo(target);
                assertThat(server.onlyRequest(path).headers().get("x-long")).isEqualTo(header);
            }
        }
    }

    @Case
    void aLargeBodyArrivesExactlyInBothDirections() {
        var bytes = new byte[3 << 20];
        new Random(1).nextBytes(bytes);
        String file = unique();
        shared.files().write(file, bytes);
        for (String start : new String[] {"--http1.1 https://", "--http2 https://", "http://"}) {
            String path = hosts.api.serve(exchange -> exchange.reply(200, Map.of(), exchange.body()));
            output(shared, CURL + BEARER + "-T " + file + " " + start + hosts.api.name + path + " | cmp - " + file);
        }
    }

    @Case
    void aWebSocketCarriesMessagesBothWays() throws Exception {
        for (WebServer server : hosts.endedAndPassed()) {
            try (GuestSocket socket = connectTls(shared, server)) {
                assertThat(talkOverWebSocket(socket, server).authorization()).isEqualTo("Bearer " + tokenAt(server));
            }
        }
        try (var plain = new GuestSocket(shared, hosts.api.name, 80)) {
            assertThat(talkOverWebSocket(plain, hosts.api).authorization()).isEqualTo("Bearer " + placeholder);
        }
    }

    private Exchange talkOverWebSocket(GuestSocket socket, WebServer server) throws IOException {
        String path = WebServer.newPath();
        assertThat(socket.get(
                        server.name,
                        path,
                        "Connection: Upgrade",
                        "Upgrade: websocket",
                        "Sec-WebSocket-Version: 13",
                        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
                        "Authorization: Bearer " + placeholder))
                .startsWith("HTTP/1.1 101");
        for (String message : new String[] {"one", "two"}) {
            // A whole text frame of three bytes. The client's has a mask, of zeros.
            socket.write("\201\203\0\0\0\0" + message);
            assertThat(socket.read(5)).isEqualTo("\201\003" + message);
        }
        return server.onlyRequest(path);
    }

    @Case
    void anHttp2StreamFlowsBothWaysAtOnceAndEndsWithTrailers() throws Exception {
        for (WebServer server : hosts.endedAndPassed()) {
            String path = server.serve(exchange -> {
                exchange.begin(Map.of());
                for (byte[] part = exchange.read(); part.length > 0; part = exchange.read()) {
                    exchange.send(part);
                }
                exchange.end(Map.of("x-sum", "for " + exchange.trailers().get("x-sum")));
            });
            var frames = new LinkedBlockingQueue<String>();
            Channel connection = connectHttp2(server);
            try {
                Channel stream = new Http2StreamChannelBootstrap(connection)
                        .handler(new FrameRecorder(frames))
                        .open()
                        .get();
                var head = new DefaultHttp2Headers()
                        .method("POST")
                        .scheme("https")
                        .authority(server.name)
                        .path(path)
                        .add("te", "trailers")
                        .add("authorization", placeholder);
                stream.writeAndFlush(new DefaultHttp2HeadersFrame(head)).sync();
                assertThat(next(frames)).contains(":status: 200");
                for (String part : new String[] {"one", "two"}) {
                    stream.writeAndFlush(new DefaultHttp2DataFrame(Unpooled.copiedBuffer(part, UTF_8)))
                            .sync();
                    assertThat(next(frames)).isEqualTo(part);
                }
                stream.writeAndFlush(new DefaultHttp2HeadersFrame(new DefaultHttp2Headers().add("x-sum", "2"), true))
                        .sync();
                assertThat(next(frames)).contains("x-sum: for 2").endsWith("end");
            } finally {
                connection.close().await();
            }
            assertThat(server.onlyRequest(path).authorization()).isEqualTo(tokenAt(server));
            assertThat(server.onlyRequest(path).headers().get("te")).isEqualTo("trailers");
        }
    }

    private Channel connectHttp2(WebServer server) throws Exception {
        SslContext tls = SslContextBuilder.forClient()
                .trustManager(trust)
                .applicationProtocolConfig(WebServer.protocols("h2"))
                .build();
        Channel connection = new Bootstrap()
                .group(hosts.loop)
                .channel(NioSocketChannel.class)
                .handler(WebServer.initializer(channel -> {
                    SslHandler handshake = tls.newHandler(channel.alloc(), server.name, 443);
                    handshake.setHandshakeTimeoutMillis(TIMEOUT.toMillis());
                    channel.pipeline()
                            .addLast(
                                    handshake,
                                    Http2FrameCodecBuilder.forClient().build(),
                                    new Http2MultiplexHandler(WebServer.initializer(pushed -> {})));
                }))
                .connect(GuestSocket.forward(shared, server.name, 443, UnaryOperator.identity()))
                .sync()
                .channel();
        connection.pipeline().get(SslHandler.class).handshakeFuture().sync();
        return connection;
    }

    @Case
    void eachServerSentEventArrivesBeforeTheNextIsSent() throws Exception {
        for (String start : new String[] {"--http1.1 https://", "--http2 https://", "http://"}) {
            for (WebServer server : hosts.endedAndPassed()) {
                var firstArrived = new CountDownLatch(1);
                String path = server.serve(exchange -> {
                    exchange.begin(Map.of("content-type", "text/event-stream"));
                    exchange.send("data: one\n\n");
                    firstArrived.await();
                    exchange.send("data: two\n\n");
                    exchange.end(Map.of());
                });
                try (var curl = new RunningCommand(shared, CURL + "-N " + BEARER + start + server.name + path)) {
                    curl.awaitOutput("data: one\n\n");
                    firstArrived.countDown();
                    assertThat(curl.finish()).isEqualTo("data: one\n\ndata: two\n\n");
                }
            }
        }
    }

    @Case
    void onARawPortTheClientMayCloseItsHalfAndStillRead() {
        var bytes = new byte[1 << 20];
        new Random(2).nextBytes(bytes);
        Result result = shared.run(Command.of("tools/bin/probe connect " + hosts.echo.name + " " + TcpServer.PORT)
                .withStdin(bytes));

        assertThat(result.succeeded()).as(result.stderr()).isTrue();
        assertThat(ByteBuffer.wrap(result.stdoutBytes()))
                .isEqualTo(ByteBuffer.allocate(bytes.length + 3)
                        .put(bytes)
                        .put("bye".getBytes(UTF_8))
                        .flip());
    }

    @Case
    void onARawPortTheServerMaySpeakFirstCloseItsHalfAndStillRead() throws Exception {
        assertThat(output(shared, "printf thanks | probe answer " + hosts.greeter.name + " " + TcpServer.PORT))
                .isEqualTo("hello");
        assertThat(next(hosts.greetings)).isEqualTo("thanks");
    }

    @Case
    void aRuleWithAPortOpensNoOtherPort() {
        assertThat(run(shared, "probe connect " + hosts.echo.name + " " + (TcpServer.PORT + 1))
                        .stderr())
                .contains("refused");
        assertThat(run(shared, "probe connect " + hosts.other.name + " " + TcpServer.PORT)
                        .stderr())
                .contains("refused");
    }

    private static String next(BlockingQueue<String> queue) throws InterruptedException {
        return queue.poll(TIMEOUT.toSeconds(), SECONDS);
    }

    private static final class FrameRecorder extends SimpleChannelInboundHandler<Object> {
        private final BlockingQueue<String> frames;

        FrameRecorder(BlockingQueue<String> frames) {
            this.frames = frames;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, Object frame) {
            if (frame instanceof Http2HeadersFrame head) {
                frames.add(head.headers() + (head.isEndStream() ? " end" : ""));
            } else if (frame instanceof Http2DataFrame data && data.content().isReadable()) {
                frames.add(data.content().toString(UTF_8));
            }
        }
    }

    /** Cuts the first TLS record in two, before the place where a ClientHello names its host. */
    private static final class SplitFirstRecord extends FilterInputStream {
        private static final int HEADER_BYTES = 5;
        private static final int CUT = 40;

        private boolean split;

        SplitFirstRecord(InputStream records) {
            super(records);
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            if (!split) {
                split = true;
                byte[] header = in.readNBytes(HEADER_BYTES);
                byte[] body = in.readNBytes(ByteBuffer.wrap(header).getShort(3));
                ByteBuffer two = ByteBuffer.allocate(2 * HEADER_BYTES + body.length);
                two.put(header, 0, 3).putShort((short) CUT).put(body, 0, CUT);
                two.put(header, 0, 3).putShort((short) (body.length - CUT)).put(body, CUT, body.length - CUT);
                in = new SequenceInputStream(new ByteArrayInputStream(two.array()), in);
            }
            return in.read(target, offset, length);
        }
    }
}
