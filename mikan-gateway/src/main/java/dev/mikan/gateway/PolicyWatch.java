package dev.mikan.gateway;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.Refusal;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Holds one sandbox's open connections to its policy, which it reads twice a second while there are any.
 *
 * <p>A connection that is no longer allowed is reset, with a notice. One that would now be made in another way is reset
 * with none, since the program has only to connect again. One failed read is forgiven, because an editor may be halfway
 * through saving the settings; a second in a row resets all. Use it only on the event loop.
 */
final class PolicyWatch {
    private static final int INTERVAL_MILLIS = 500;

    /** How the gateway carries a connection. */
    enum Carriage {
        /** Unread, to the host whose own address the guest dialled. */
        ANY_PROTOCOL,

        /** Unread, to the host that its ClientHello named. */
        PASSED_TLS,

        /** Request by request. */
        HTTP
    }

    /**
     * One connection to a server, open or being made.
     *
     * @param host as the guest spelt it
     * @param chosen the entry of {@code sandbox.egress.hosts} that it followed
     */
    record Watched(
            GuestChannel guest,
            String host,
            String name,
            int port,
            Carriage carriage,
            Optional<InetSocketAddress> chosen,
            SerialId id) {}

    private final EventLoop loop;
    private final EgressControl control;
    private final Set<Watched> watched = new HashSet<>();
    private boolean scheduled;
    private boolean lastReadFailed;

    PolicyWatch(EventLoop loop, EgressControl control) {
        this.loop = loop;
        this.control = control;
    }

    int size() {
        return watched.size();
    }

    void add(Watched connection) {
        watched.add(connection);
        schedule();
    }

    void remove(Watched connection) {
        watched.remove(connection);
    }

    private void schedule() {
        if (!scheduled) {
            scheduled = true;
            var unused = loop.schedule(this::checkAll, INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void checkAll() {
        scheduled = false;
        if (watched.isEmpty()) {
            lastReadFailed = false;
            return;
        }
        schedule();
        Optional<EgressPolicy> policy = Refusals.readPolicy(control);
        for (Watched connection : List.copyOf(watched)) {
            if (policy.isPresent()) {
                check(connection, policy.get());
            } else if (lastReadFailed) {
                refuse(connection, Refusal.NO_POLICY);
            }
        }
        lastReadFailed = policy.isEmpty();
    }

    private void check(Watched connection, EgressPolicy policy) {
        String name = connection.name();
        int port = connection.port();
        if (!policy.allows(name, port)) {
            refuse(connection, Refusals.reason(policy, name, port));
        } else if (!policy.settings().target(name, port).equals(connection.chosen())
                || (connection.carriage() == Carriage.ANY_PROTOCOL && !policy.allowsAnyProtocol(name, port))
                || (connection.carriage() != Carriage.HTTP
                        && !policy.secretsFor(name, port).isEmpty())) {
            connection.guest().reset();
        }
    }

    private void refuse(Watched connection, Refusal why) {
        if (connection.guest().isOpen()) {
            connection.guest().resetAfter(Refusals.record(control, connection.host(), connection.port(), why));
        }
    }
}
