package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.MikanException;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.internal.egress.Gateway;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;

/** All that the gateway sees of a sandbox: its helper, its policy, and the record of what it did. */
final class FakeSandbox implements GuestNetwork, EgressControl {
    static final int A = 1;
    static final int AAAA = 28;

    final List<String> refusals = new CopyOnWriteArrayList<>();
    final List<String> connections = new CopyOnWriteArrayList<>();
    final Set<String> listening = ConcurrentHashMap.newKeySet();
    final Set<Integer> takenPorts = ConcurrentHashMap.newKeySet();
    final AtomicInteger policyReads = new AtomicInteger();
    final AtomicInteger readsToFail = new AtomicInteger();
    volatile CompletableFuture<Void> recording = CompletableFuture.completedFuture(null);

    private volatile List<HostRule> allow = List.of();
    private volatile List<HostRule> deny = List.of();
    private volatile Map<HostRule, InetSocketAddress> hosts = Map.of();
    private volatile List<BoundSecret> secrets = List.of();
    private Handler handler;

    FakeSandbox allow(String... rules) {
        allow = Stream.of(rules).map(HostRule::parse).toList();
        return this;
    }

    FakeSandbox deny(String... rules) {
        deny = Stream.of(rules).map(HostRule::parse).toList();
        return this;
    }

    FakeSandbox host(String name, LoopbackServer server) {
        return host(name, "127.0.0.1", server.port());
    }

    FakeSandbox host(String name, String target, int port) {
        var changed = new HashMap<>(hosts);
        changed.put(HostRule.parse(name), InetSocketAddress.createUnresolved(target, port));
        hosts = changed;
        return this;
    }

    FakeSandbox bindSecret(String host) {
        secrets = List.of(new BoundSecret("TOKEN", "the-real-value", "a_placeholder_", List.of(HostRule.parse(host))));
        return this;
    }

    FakeSandbox start(Gateway gateway) {
        handler = gateway.serve(this, this);
        return this;
    }

    void stop() {
        handler.onClosed();
    }

    CompletableFuture<byte[]> ask(byte[] packet) {
        var reply = new CompletableFuture<byte[]>();
        handler.onQuery(packet, reply::complete);
        return reply.orTimeout(60, TimeUnit.SECONDS);
    }

    /** The last four bytes of a reply that has an answer. */
    Optional<Inet4Address> lookUp(String name) {
        byte[] reply = ask(query(name, A)).join();
        if (reply[7] == 0) {
            return Optional.empty();
        }
        byte[] b = Arrays.copyOfRange(reply, reply.length - 4, reply.length);
        return Optional.of(address((b[0] & 255) + "." + (b[1] & 255) + "." + (b[2] & 255) + "." + (b[3] & 255)));
    }

    FakeConnection connect(String name, int port) {
        return connect(lookUp(name).orElseThrow(), port);
    }

    FakeConnection connect(Inet4Address address, int port) {
        var connection = new FakeConnection(address, port);
        handler.onConnection(connection);
        return connection;
    }

    FakeConnection connectToWeb() {
        return connect(WEB_ADDRESS, 443);
    }

    static Inet4Address address(String literal) {
        return (Inet4Address) new InetSocketAddress(literal, 0).getAddress();
    }

    static byte[] query(String name, int type) {
        var packet = ByteBuffer.allocate(name.length() + 18);
        packet.putShort((short) 0xBEEF)
                .putShort((short) 0x0100)
                .putShort((short) 1)
                .position(12);
        for (String label : name.split("\\.", -1)) {
            packet.put((byte) label.length()).put(label.getBytes(ISO_8859_1));
        }
        return packet.put((byte) 0).putShort((short) type).putShort((short) 1).array();
    }

    /** The JDK's own, in one record. With a null name it has no SNI. */
    static byte[] clientHello(String name) {
        try {
            var engine = SSLContext.getDefault().createSSLEngine();
            engine.setUseClientMode(true);
            var parameters = engine.getSSLParameters();
            parameters.setServerNames(name == null ? List.of() : List.of(new SNIHostName(name.getBytes(ISO_8859_1))));
            engine.setSSLParameters(parameters);
            var out = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
            engine.wrap(ByteBuffer.allocate(0), out);
            return Arrays.copyOf(out.array(), out.position());
        } catch (GeneralSecurityException | SSLException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public CompletableFuture<Boolean> listen(Inet4Address address, int port) {
        boolean free = !takenPorts.contains(port);
        if (free) {
            listening.add(address.getHostAddress() + ":" + port);
        }
        return CompletableFuture.completedFuture(free);
    }

    @Override
    public EgressPolicy policy() {
        policyReads.incrementAndGet();
        if (readsToFail.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
            throw new MikanException(MikanException.Kind.INVALID, "The settings cannot be read.");
        }
        return new EgressPolicy(new EgressSettings(allow, deny, hosts, Optional.empty()), List.of(), secrets);
    }

    @Override
    public void connected(String host, int port) {
        connections.add(host + ":" + port);
    }

    @Override
    public void requested(String host, int port, String method, String path, List<String> secrets) {
        connections.add(method + " " + host + ":" + port + path);
    }

    @Override
    public CompletableFuture<Void> refused(String host, int port, Refusal why) {
        refusals.add(host + ":" + port + " " + why);
        return recording;
    }
}
