package dev.mikan.gateway.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.MikanException;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateEncodingException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/**
 * A proxy between two loopback sockets, of which the test plays both: the guest and the host. Closing it checks that the
 * proxy has given back every buffer.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A close that fails shows in the count of buffers.
final class ProxyFixture implements EgressControl, AutoCloseable {
    static final String A = "a.example.test";
    static final String B = "b.example.test";
    static final String VALUE = "real-value-0123456789abc";
    static final String PLACEHOLDER = "mikan_placeholder_ABCDEF";
    static final Duration PATIENCE = Duration.ofSeconds(60);

    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final EventLoopGroup LOOP =
            new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("proxy-test", true), NioIoHandler.newFactory());

    /** The gateway's authority, and the one that the hosts' certificates come from. */
    static final class Authorities {
        final Authority gateway;
        final Path hostRoot;
        final TlsContexts hosts;
        final SSLContext guests;

        Authorities(Path directory) throws Exception {
            gateway = Authority.open(directory.resolve("gateway.pem"));
            Authority ofHosts = Authority.open(directory.resolve("hosts.pem"));
            hostRoot = Files.writeString(directory.resolve("host-root.pem"), pem(ofHosts));
            hosts = new TlsContexts(() -> ofHosts, InstantSource.system());
            guests = hosts.forHosts(Optional.of(Files.writeString(directory.resolve("root.pem"), pem(gateway))))
                    .get();
        }
    }

    /** The two ends of one connection through the proxy. */
    record Ends(Wire guest, Wire host) {}

    final List<String> requests = new CopyOnWriteArrayList<>();
    final List<String> refusals = new CopyOnWriteArrayList<>();
    final List<String> dialled = new CopyOnWriteArrayList<>();
    final HttpProxy proxy;
    volatile List<String> allowed = List.of(A, B);
    volatile List<BoundSecret> secrets = List.of(secret(VALUE));
    volatile Optional<Path> caFile;
    volatile boolean policyIsReadable = true;
    volatile boolean hostIsReachable = true;
    volatile CompletableFuture<Void> recorded = CompletableFuture.completedFuture(null);

    private final Authorities authorities;
    private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(false);
    private final ServerSocket hosts = new ServerSocket(0, 600, LOOPBACK);
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final List<Channel> guests = new CopyOnWriteArrayList<>();
    private final Channel listener;

    ProxyFixture(Authorities authorities, Timeouts timeouts) throws Exception {
        this.authorities = authorities;
        caFile = Optional.of(authorities.hostRoot);
        proxy = new HttpProxy(() -> authorities.gateway, timeouts);
        hosts.setSoTimeout((int) PATIENCE.toMillis());
        listener = new ServerBootstrap()
                .group(LOOP)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.AUTO_READ, false)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childOption(ChannelOption.ALLOCATOR, allocator)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel guest) {
                        guests.add(guest);
                        guest.pipeline().addLast(new Router());
                    }
                })
                .bind(LOOPBACK, 0)
                .sync()
                .channel();
    }

    static BoundSecret secret(String value) {
        return new BoundSecret("TOKEN", value, PLACEHOLDER, List.of(HostRule.parse(A)));
    }

    static String pem(Authority authority) throws CertificateEncodingException {
        return "-----BEGIN CERTIFICATE-----\n"
                + Base64.getMimeEncoder().encodeToString(authority.certificate().getEncoded())
                + "\n-----END CERTIFICATE-----\n";
    }

    Wire plainGuest() throws IOException {
        return new Wire(track(new Socket(LOOPBACK, ((InetSocketAddress) listener.localAddress()).getPort())));
    }

    Wire plainHost() throws IOException {
        return new Wire(track(hosts.accept()));
    }

    /** Begins a handshake for host A, which goes on in the background until the guest first reads or writes. */
    Wire tlsGuest(String... protocols) throws IOException {
        Socket raw = plainGuest().socket();
        var socket = (SSLSocket) authorities.guests.getSocketFactory().createSocket(raw, A, 443, true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        parameters.setApplicationProtocols(protocols);
        socket.setSSLParameters(parameters);
        Thread.ofPlatform().daemon().start(() -> {
            try {
                socket.startHandshake();
            } catch (IOException e) {
                // The test's next read or write fails too.
            }
        });
        return new Wire(socket, raw);
    }

    /** Takes the proxy's next connection, and shows it a certificate for {@code name}. */
    Wire tlsHost(String name, String protocol) throws Exception {
        Socket raw = plainHost().socket();
        var socket = (SSLSocket)
                authorities.hosts.forGuest(name).get().getSocketFactory().createSocket(raw, null, true);
        socket.setHandshakeApplicationProtocolSelector((same, offered) -> offered.contains(protocol) ? protocol : "");
        socket.startHandshake();
        return new Wire(socket, raw);
    }

    Ends tls(String protocol) throws Exception {
        return new Ends(tlsGuest(protocol), tlsHost(A, protocol));
    }

    long bufferBytes() {
        return allocator.metric().usedHeapMemory() + allocator.metric().usedDirectMemory();
    }

    long openGuests() {
        return guests.stream().filter(Channel::isOpen).count();
    }

    private Socket track(Socket socket) throws IOException {
        socket.setSoTimeout((int) PATIENCE.toMillis());
        socket.setTcpNoDelay(true);
        sockets.add(socket);
        return socket;
    }

    @Override
    public EgressPolicy policy() {
        if (!policyIsReadable) {
            throw new MikanException(MikanException.Kind.STORAGE, "Could not read /state/settings.json");
        }
        List<HostRule> rules = allowed.stream().map(HostRule::parse).toList();
        return new EgressPolicy(new EgressSettings(rules, List.of(), Map.of(), caFile), List.of(), secrets);
    }

    @Override
    public void connected(String host, int port) {
        throw new AssertionError("The proxy reports requests, not connections");
    }

    @Override
    public void requested(String host, int port, String method, String path, List<String> names) {
        requests.add(method + " " + host + ":" + port + path + " " + names);
    }

    @Override
    public CompletableFuture<Void> refused(String host, int port, Refusal why) {
        refusals.add(why + " " + host + ":" + port);
        return recorded;
    }

    @Override
    public void close() throws IOException {
        listener.close().syncUninterruptibly();
        hosts.close();
        for (Socket socket : sockets) {
            if (!socket.isClosed()) {
                socket.setSoLinger(true, 0);
                socket.close();
            }
        }
        // A socket that is not being read does not notice a reset, which a guest's real channel does.
        guests.forEach(Channel::close);
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5))
                .atMost(PATIENCE)
                .untilAsserted(() -> assertThat(Stream.of(bufferBytes(), proxy.heldBytes()))
                        .as("buffers that are not released, and bytes that are still counted")
                        .containsOnly(0L));
    }

    /** Hands a connection to the proxy with its first bytes, as the gateway does. */
    private final class Router extends ChannelInboundHandlerAdapter {
        private static final int TLS_HANDSHAKE = 22;

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            ctx.read();
        }

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ByteBuf first = (ByteBuf) message;
            ctx.pipeline().remove(this);
            if (first.getByte(0) == TLS_HANDSHAKE) {
                proxy.serveTls(ctx.channel(), first, A, 443, policy(), new ToLoopback(ctx.channel()));
            } else {
                proxy.servePlain(ctx.channel(), first, 80, new ToLoopback(ctx.channel()));
            }
        }
    }

    private final class ToLoopback implements Outbound {
        private final Channel guest;

        ToLoopback(Channel guest) {
            this.guest = guest;
        }

        @Override
        public EgressControl control() {
            return ProxyFixture.this;
        }

        @Override
        public Future<Channel> connect(EgressPolicy policy, String host, int port) {
            Promise<Channel> result = guest.eventLoop().newPromise();
            if (!policy.allows(HostRule.canonicalName(host).orElse(""), port)) {
                return result.setFailure(new RefusedException(Refusal.NOT_ALLOWED, host + " is not allowed."));
            }
            if (!hostIsReachable) {
                return result.setFailure(new RefusedException(Refusal.UNREACHABLE, host + " did not answer."));
            }
            dialled.add(host + ":" + port);
            ChannelFuture connected = new Bootstrap()
                    .group(guest.eventLoop())
                    .channel(NioSocketChannel.class)
                    .option(ChannelOption.AUTO_READ, false)
                    .option(ChannelOption.ALLOW_HALF_CLOSURE, true)
                    .option(ChannelOption.ALLOCATOR, allocator)
                    .handler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel channel) {}
                    })
                    .connect(hosts.getLocalSocketAddress());
            guest.closeFuture().addListener(closed -> connected.channel().close());
            connected.addListener(done -> {
                if (done.isSuccess()) {
                    result.setSuccess(connected.channel());
                } else {
                    result.setFailure(done.cause());
                }
            });
            return result;
        }
    }
}
