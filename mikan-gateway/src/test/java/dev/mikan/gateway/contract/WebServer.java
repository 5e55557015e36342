package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.util.Hex;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpServerExpectContinueHandler;
import io.netty.handler.codec.http.HttpServerKeepAliveHandler;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketServerHandshaker13;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolNegotiationHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.net.InetSocketAddress;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;

/**
 * One host of the tests, on two loopback ports: plain HTTP, and TLS with HTTP/1.1 and h2. It records every request. A
 * WebSocket gets its frames back, and a path with no handler gets the host's name.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A write that fails shows in the client.
final class WebServer {
    /** Runs on a thread of its own, from the moment that the request's head has arrived. */
    interface Handler {
        void handle(Exchange exchange) throws Exception;
    }

    private static final int MAX_HEAD_BYTES = 64 << 10;

    /** curl spins while its window is full, which with the default of 64 KB is most of an upload. */
    private static final int WINDOW_BYTES = 1_500_000;

    final String name;
    final X509Certificate certificate;
    final int plainPort;
    final int tlsPort;

    private final Executor threads;
    private final Map<String, Handler> handlers = new ConcurrentHashMap<>();
    private final Queue<Exchange> exchanges = new ConcurrentLinkedQueue<>();
    private final AtomicInteger connections = new AtomicInteger();

    WebServer(String name, X509Certificate certificate, PrivateKey key, EventLoopGroup loop, Executor threads)
            throws SSLException {
        this.name = name;
        this.certificate = certificate;
        this.threads = threads;
        SslContext tls = SslContextBuilder.forServer(key, certificate)
                .applicationProtocolConfig(protocols("h2", "http/1.1"))
                .build();
        this.plainPort = listen(loop, channel -> serveHttp1(channel.pipeline()));
        this.tlsPort = listen(
                loop, channel -> channel.pipeline().addLast(tls.newHandler(channel.alloc()), new ProtocolChooser()));
    }

    static ApplicationProtocolConfig protocols(String... names) {
        return new ApplicationProtocolConfig(
                ApplicationProtocolConfig.Protocol.ALPN,
                ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                names);
    }

    static ChannelInitializer<Channel> initializer(Consumer<Channel> setUp) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                setUp.accept(channel);
            }
        };
    }

    /** A path that no other test uses. */
    static String newPath() {
        return "/" + Hex.random(6);
    }

    /** Serves a new path and all below it, and returns that path. */
    String serve(Handler handler) {
        String path = newPath();
        serve(path, handler);
        return path;
    }

    void serve(String path, Handler handler) {
        handlers.put(path, handler);
    }

    String url(String path) {
        return "https://" + name + path;
    }

    /** The requests so far for this path and all below it. */
    List<Exchange> requests(String path) {
        return exchanges.stream()
                .filter(exchange -> exchange.target().startsWith(path))
                .toList();
    }

    Exchange onlyRequest(String path) {
        List<Exchange> requests = requests(path);
        assertThat(requests).as("requests to %s%s", name, path).hasSize(1);
        return requests.getFirst();
    }

    /** How many it has ever accepted. */
    int connections() {
        return connections.get();
    }

    @Override
    public String toString() {
        return name;
    }

    private int listen(EventLoopGroup loop, Consumer<Channel> setUp) {
        Channel listener = new ServerBootstrap()
                .group(loop)
                .channel(NioServerSocketChannel.class)
                .childHandler(initializer(channel -> {
                    connections.incrementAndGet();
                    setUp.accept(channel);
                }))
                .bind("127.0.0.1", 0)
                .syncUninterruptibly()
                .channel();
        return ((InetSocketAddress) listener.localAddress()).getPort();
    }

    private void serveHttp1(ChannelPipeline pipeline) {
        pipeline.addLast(
                new HttpServerCodec(MAX_HEAD_BYTES, MAX_HEAD_BYTES, MAX_HEAD_BYTES),
                new HttpServerKeepAliveHandler(),
                new HttpServerExpectContinueHandler(),
                new Dispatcher());
    }

    private final class ProtocolChooser extends ApplicationProtocolNegotiationHandler {
        ProtocolChooser() {
            super("http/1.1");
        }

        @Override
        protected void configurePipeline(ChannelHandlerContext context, String protocol) {
            if (!protocol.equals("h2")) {
                serveHttp1(context.pipeline());
                return;
            }
            context.pipeline()
                    .addLast(
                            Http2FrameCodecBuilder.forServer()
                                    .initialSettings(new Http2Settings()
                                            .maxHeaderListSize(MAX_HEAD_BYTES)
                                            .initialWindowSize(WINDOW_BYTES))
                                    .build(),
                            new Http2MultiplexHandler(initializer(stream -> stream.pipeline()
                                    .addLast(new Http2StreamFrameToHttpObjectCodec(true), new Dispatcher()))),
                            new Dispatcher());
        }

        /** Some cases break off the handshake on purpose. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    private final class Dispatcher extends SimpleChannelInboundHandler<Object> {
        private Exchange current;

        @Override
        protected void channelRead0(ChannelHandlerContext context, Object message) {
            if (message instanceof HttpRequest request) {
                current = new Exchange(context.channel(), request);
                exchanges.add(current);
                if (request.headers().contains("upgrade", "websocket", true)) {
                    acceptWebSocket(context, request);
                } else {
                    dispatch(context, current);
                }
            }
            if (message instanceof HttpContent content) {
                current.received(content);
            }
            if (message instanceof WebSocketFrame frame) {
                context.writeAndFlush(frame.retain());
            }
        }

        private void acceptWebSocket(ChannelHandlerContext context, HttpRequest request) {
            context.pipeline().remove(HttpServerKeepAliveHandler.class);
            new WebSocketServerHandshaker13(request.uri(), null, false, MAX_HEAD_BYTES)
                    .handshake(
                            context.channel(),
                            new DefaultFullHttpRequest(
                                    request.protocolVersion(),
                                    request.method(),
                                    request.uri(),
                                    Unpooled.EMPTY_BUFFER,
                                    request.headers(),
                                    EmptyHttpHeaders.INSTANCE));
        }

        private void dispatch(ChannelHandlerContext context, Exchange exchange) {
            Handler handler = handlers.entrySet().stream()
                    .filter(entry -> exchange.target().startsWith(entry.getKey()))
                    .map(Map.Entry::getValue)
                    .findAny()
                    .orElse(other -> other.reply(name));
            threads.execute(() -> {
                try {
                    handler.handle(exchange);
                } catch (Exception e) {
                    context.close();
                }
            });
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }
}
