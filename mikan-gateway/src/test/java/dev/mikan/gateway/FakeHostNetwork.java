package dev.mikan.gateway;

import io.netty.util.NetUtil;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;

/** A made-up internet. It asks no resolver, and the only addresses that are ever dialled are the test's own servers. */
final class FakeHostNetwork implements HostNetwork {
    final List<String> lookups = new CopyOnWriteArrayList<>();
    final List<String> dialled = new CopyOnWriteArrayList<>();
    final Set<InetAddress> own = ConcurrentHashMap.newKeySet();

    /** Lookups of names that start with "slow" wait for it. */
    final CountDownLatch slowNames = new CountDownLatch(1);

    private final Map<String, List<InetAddress>> names = new ConcurrentHashMap<>();
    private final Map<InetSocketAddress, LoopbackServer> servers = new ConcurrentHashMap<>();

    static InetAddress address(String literal) {
        return NetUtil.createInetAddressFromIpAddressString(literal);
    }

    void name(String name, String... literals) {
        names.put(name, Stream.of(literals).map(FakeHostNetwork::address).toList());
    }

    LoopbackServer serve(String literal, int port, LoopbackServer.Script script) throws IOException {
        var server = new LoopbackServer(script);
        servers.put(new InetSocketAddress(address(literal), port), server);
        return server;
    }

    LoopbackServer serve(LoopbackServer.Script script) throws IOException {
        var server = new LoopbackServer(script);
        servers.put(server.address(), server);
        return server;
    }

    void close() throws IOException {
        slowNames.countDown();
        for (LoopbackServer server : servers.values()) {
            server.close();
        }
    }

    @Override
    public List<InetAddress> resolve(String name) throws IOException {
        lookups.add(name);
        if (name.startsWith("slow")) {
            try {
                slowNames.await();
            } catch (InterruptedException e) {
                throw new InterruptedIOException();
            }
        }
        if (!names.containsKey(name)) {
            throw new UnknownHostException(name);
        }
        return names.get(name);
    }

    @Override
    public boolean isOwn(InetAddress address) {
        return own.contains(address);
    }

    @Override
    public InetSocketAddress route(InetSocketAddress checked) throws IOException {
        dialled.add(checked.getAddress().getHostAddress() + ":" + checked.getPort());
        LoopbackServer server = servers.get(checked);
        if (server == null) {
            throw new NoRouteToHostException();
        }
        return server.address();
    }
}
