package dev.mikan.gateway;

import dev.mikan.gateway.PolicyWatch.Carriage;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Decides where each connection of one sandbox goes. All of them run on one event loop.
 *
 * <p>A connection to a name's own address, on a port that a rule names, goes to that name whatever it carries. Any other
 * must say where it wants to go. TLS does so in its ClientHello, and is passed on untouched unless a secret is bound to
 * the host; the rest is read as plain HTTP. A named port whose host has a secret must say so too, since its TLS is ended.
 *
 * <p>A refused connection is reset, once the refusal is recorded.
 */
final class Router {
    /** More than the helper lets in, since a connection that has ended there is counted here a moment longer. */
    static final int MAX_CONNECTIONS = GuestNetwork.MAX_CONNECTIONS + 128;

    /** Beyond this many in all sandboxes together, a sandbox gets only its assured few. */
    static final int MAX_CONNECTIONS_OF_ALL = 2048;

    static final int ASSURED_CONNECTIONS = 32;

    private final SharedResources shared;
    private final NameAddresses addresses;
    private final EgressControl control;
    private final FairExecutor executor;
    private final SandboxMemory memory;
    private final Dialer dialer;
    private final PolicyWatch watch;
    private final AtomicInteger accepted = new AtomicInteger();
    private final Set<GuestChannel> channels = new HashSet<>();
    private boolean closed;

    Router(SharedResources shared, FairExecutor executor, NameAddresses addresses, EgressControl control) {
        this.shared = shared;
        this.executor = executor;
        this.addresses = addresses;
        this.control = control;
        memory = shared.newMemory();
        dialer = shared.newDialer(executor, memory);
        watch = new PolicyWatch(executor.loop(), control);
    }

    /** Called by the thread that reads the guest. The limits hold from here, so a flood never reaches the event loop. */
    synchronized void accept(GuestConnection connection) {
        int limit = shared.connections().get() < MAX_CONNECTIONS_OF_ALL ? MAX_CONNECTIONS : ASSURED_CONNECTIONS;
        if (closed) {
            Refusals.ignoreInput(connection);
            connection.reset();
        } else if (accepted.get() >= limit) {
            Refusals.ignoreInput(connection);
            String name = addresses.nameAt(connection.address()).orElse("");
            var unused = Refusals.record(control, name, connection.port(), Refusal.TOO_MANY)
                    .thenRun(connection::reset);
        } else {
            count(1);
            var guest = new GuestChannel(connection, executor, memory);
            guest.start(() -> {
                channels.add(guest);
                guest.closeFuture().addListener(ended -> {
                    channels.remove(guest);
                    count(-1);
                });
                if (guest.isOpen()) {
                    new Route(guest, connection.port()).start(connection);
                }
            });
        }
    }

    private void count(int change) {
        accepted.addAndGet(change);
        shared.connections().addAndGet(change);
    }

    /** Resets every connection. Any thread may call it, and more than once. */
    synchronized void close() {
        closed = true;
        shared.forget(this);
        memory.close();
        executor.execute(() -> List.copyOf(channels).forEach(GuestChannel::reset));
    }

    private final class Route implements FirstBytes.Outcome {
        private final GuestChannel guest;
        private final int port;
        private final GuestOutbound outbound;

        Route(GuestChannel guest, int port) {
            this.guest = guest;
            this.port = port;
            outbound = new GuestOutbound(guest, control, executor, dialer, watch);
        }

        void start(GuestConnection connection) {
            String name = addresses.nameAt(connection.address()).orElse(null);
            boolean isWebPort = HostRule.WEB_PORTS.contains(port);
            if (name == null) {
                if (isWebPort) {
                    readFirstBytes();
                } else {
                    onNoName();
                }
                return;
            }
            EgressPolicy policy = Refusals.readPolicy(control).orElse(null);
            if (policy == null) {
                refuse(name, Refusal.NO_POLICY);
            } else if (!isWebPort && !policy.allows(name, port)) {
                refuse(name, Refusals.reason(policy, name, port));
            } else if (policy.allowsAnyProtocol(name, port)
                    && policy.secretsFor(name, port).isEmpty()) {
                passThrough(policy, name, Carriage.ANY_PROTOCOL, Unpooled.EMPTY_BUFFER);
            } else {
                readFirstBytes();
            }
        }

        private void readFirstBytes() {
            guest.pipeline().addLast(new FirstBytes(this));
        }

        @Override
        public void onPlain(ByteBuf first) {
            handOver(() -> shared.http().servePlain(guest, first, port, outbound));
        }

        @Override
        public void onTls(String host, ByteBuf first) {
            String name = HostRule.canonicalName(host).orElse(null);
            if (name == null) {
                first.release();
                onNoName();
                return;
            }
            EgressPolicy policy = Refusals.readPolicy(control).orElse(null);
            if (policy == null || !policy.allows(name, port)) {
                first.release();
                refuse(host, policy == null ? Refusal.NO_POLICY : Refusals.reason(policy, name, port));
            } else if (policy.secretsFor(name, port).isEmpty()) {
                passThrough(policy, host, Carriage.PASSED_TLS, first);
            } else {
                handOver(() -> shared.http().serveTls(guest, first, name, port, policy, outbound));
            }
        }

        @Override
        public void onNoName() {
            refuse("", Refusal.NO_NAME);
        }

        private void passThrough(EgressPolicy policy, String host, Carriage carriage, ByteBuf first) {
            Future<Channel> server = outbound.connect(policy, host, port, carriage);
            server.addListener(done -> {
                if (server.isSuccess()) {
                    handOver(() -> {
                        control.connected(host, port);
                        Tunnel.open(guest, first, server.getNow());
                    });
                } else {
                    first.release();
                    guest.reset();
                }
            });
        }

        /** If the next owner fails to take the connection, nobody else would end it. */
        private void handOver(Runnable nextOwner) {
            boolean taken = false;
            try {
                nextOwner.run();
                taken = true;
            } finally {
                if (!taken) {
                    guest.reset();
                }
            }
        }

        private void refuse(String host, Refusal why) {
            guest.resetAfter(Refusals.record(control, host, port, why));
        }
    }
}
