package dev.mikan.gateway;

import dev.mikan.gateway.http.RefusedException;
import dev.mikan.internal.egress.Refusal;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelId;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Opens one sandbox's connections to servers. The caller has checked the name; this checks the addresses. */
final class Dialer {
    /** For the lookup, every address and the proxy together. */
    private static final int TOTAL_SECONDS = 30;

    private static final int LAST_ADDRESS_MILLIS = 15_000;
    private static final int OTHER_ADDRESS_MILLIS = 4_000;

    private final EventLoop loop;
    private final HostLookups lookups;
    private final SandboxMemory memory;
    private final Optional<ParentProxy> proxy;
    private final HostNetwork host;

    Dialer(EventLoop loop, HostLookups lookups, SandboxMemory memory, Optional<ParentProxy> proxy, HostNetwork host) {
        this.loop = loop;
        this.lookups = lookups;
        this.memory = memory;
        this.proxy = proxy;
        this.host = host;
    }

    /**
     * Call it on the event loop. Cancelling the result stops the attempt.
     *
     * @param chosen the name's entry in {@code sandbox.egress.hosts}
     * @return fails with a {@link RefusedException}, which has not been recorded
     */
    Future<Channel> dial(String name, int port, Optional<InetSocketAddress> chosen) {
        var attempt = new Attempt(name, port);
        attempt.start(find(name, port, chosen));
        return attempt.result;
    }

    private Future<Destination> find(String name, int port, Optional<InetSocketAddress> chosen) {
        if (chosen.isPresent()) {
            InetSocketAddress target = chosen.get();
            InetAddress literal = NetUtil.createInetAddressFromIpAddressString(target.getHostString());
            return literal == null
                    ? lookups.submit(() -> Destination.chosen(target, host))
                    : loop.newSucceededFuture(new Destination(
                            List.of(new InetSocketAddress(literal, target.getPort())), Optional.empty()));
        }
        if (NameServer.isLocalhost(name)) {
            return loop.newFailedFuture(Destination.privateAddress(name));
        }
        Optional<ParentProxy> through = proxy.filter(parent -> parent.isUsedFor(name, port));
        return lookups.submit(() -> through.isPresent()
                ? Destination.proxied(name, port, through.get(), host)
                : Destination.direct(name, port, host));
    }

    private Channel newSocket(int timeoutMillis) {
        var socket = new OutgoingSocket();
        socket.config()
                .setAutoRead(false)
                .setAllowHalfClosure(true)
                .setTcpNoDelay(true)
                .setKeepAlive(true)
                .setConnectTimeoutMillis(timeoutMillis)
                .setAllocator(memory)
                .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(512, 4096, SandboxMemory.LARGE_PIECE))
                .setWriteBufferWaterMark(SandboxMemory.WATER_MARK);
        return socket;
    }

    private static final class OutgoingSocket extends NioSocketChannel {
        @Override
        protected ChannelId newId() {
            return SerialId.next();
        }
    }

    private final class Attempt {
        private final String name;
        private final int port;
        private final Promise<Channel> result = loop.newPromise();

        Attempt(String name, int port) {
            this.name = name;
            this.port = port;
        }

        void start(Future<Destination> found) {
            var limit = loop.schedule(() -> fail("it did not answer in time"), TOTAL_SECONDS, TimeUnit.SECONDS);
            result.addListener(done -> {
                limit.cancel(false);
                found.cancel(false);
            });
            found.addListener(done -> {
                if (found.isSuccess()) {
                    connect(found.getNow(), 0);
                } else if (found.cause() instanceof RefusedException refused) {
                    result.tryFailure(refused);
                } else {
                    fail(
                            found.cause() instanceof UnknownHostException
                                    ? "its name, or that of mikan's proxy, does not resolve"
                                    : "its addresses could not be checked");
                }
            });
        }

        private void connect(Destination destination, int index) {
            int left = destination.addresses().size() - index;
            if (left == 0 || result.isDone()) {
                fail(
                        destination.proxyRequest().isPresent()
                                ? "mikan's proxy took no connection"
                                : "it took no connection");
                return;
            }
            InetSocketAddress address;
            Channel socket;
            try {
                address = host.route(destination.addresses().get(index));
                socket = newSocket(left == 1 ? LAST_ADDRESS_MILLIS : OTHER_ADDRESS_MILLIS);
            } catch (IOException | ChannelException e) {
                connect(destination, index + 1);
                return;
            }
            if (!loop.register(socket).isSuccess()) {
                fail("mikan could not open a socket");
                return;
            }
            result.addListener(done -> {
                if (!done.isSuccess()) {
                    var unused = socket.close();
                }
            });
            socket.connect(address).addListener(connected -> {
                if (!connected.isSuccess()) {
                    var unused = socket.close();
                    connect(destination, index + 1);
                } else if (destination.proxyRequest().isPresent()) {
                    askProxy(socket, destination.proxyRequest().get());
                } else {
                    result.trySuccess(socket);
                }
            });
        }

        private void askProxy(Channel socket, String request) {
            ProxyHandshake.start(socket, request).addListener(opened -> {
                if (opened.isSuccess()) {
                    result.trySuccess(socket);
                } else {
                    fail(String.valueOf(opened.cause().getMessage()));
                }
            });
        }

        /** The guest reads the message, so it holds no address of the operator's. */
        private void fail(String why) {
            if (!result.isDone()) {
                result.tryFailure(new RefusedException(
                        Refusal.UNREACHABLE,
                        name + ":" + port + " is allowed but cannot be reached: " + why + ". Try again later."));
            }
        }
    }
}
