package dev.mikan.gateway;

import dev.mikan.gateway.http.Authority;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.Gateway;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gives each sandbox a {@link NameServer} and a {@link Router}. Most commands use no network, so this class loads
 * nothing of Netty and starts no thread: the first lookup loads it, and the first connection starts an event loop.
 */
final class FilteringGateway implements Gateway {
    private final Path authorityFile;
    private final Optional<ParentProxy> proxy;
    private final HostNetwork host;

    /** Making a key takes a while, and must not hold up another sandbox's first connection. */
    private final Object authorityLock = new Object();

    private @Nullable Authority authority;
    private @Nullable SharedResources shared;
    private boolean closed;

    FilteringGateway(Path authorityFile, Optional<ParentProxy> proxy, HostNetwork host) {
        this.authorityFile = authorityFile;
        this.proxy = proxy;
        this.host = host;
    }

    @Override
    public X509Certificate authority() {
        return openAuthority().certificate();
    }

    private Authority openAuthority() {
        synchronized (authorityLock) {
            if (authority == null) {
                authority = Authority.open(authorityFile);
            }
            return authority;
        }
    }

    @Override
    public GuestNetwork.Handler serve(GuestNetwork network, EgressControl control) {
        var addresses = new NameAddresses(network);
        Refusals.readPolicy(control).ifPresent(addresses::listenForExactNames);
        return new SandboxHandler(addresses, control);
    }

    private synchronized @Nullable Router newRouter(NameAddresses addresses, EgressControl control) {
        if (closed) {
            return null;
        }
        if (shared == null) {
            shared = new SharedResources(this::openAuthority, proxy, host);
        }
        return shared.newRouter(addresses, control);
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (shared != null) {
            shared.close();
        }
    }

    private final class SandboxHandler implements GuestNetwork.Handler {
        private final NameAddresses addresses;
        private final EgressControl control;
        private volatile @Nullable Router router;

        SandboxHandler(NameAddresses addresses, EgressControl control) {
            this.addresses = addresses;
            this.control = control;
        }

        @Override
        public void onQuery(byte[] query, Consumer<byte[]> answer) {
            var unused = new NameServer(addresses, control)
                    .answer(query)
                    .whenComplete((reply, failure) -> answer.accept(failure == null ? reply : new byte[0]));
        }

        @Override
        public void onConnection(GuestConnection connection) {
            Router current = router;
            if (current == null) {
                current = newRouter(addresses, control);
                router = current;
            }
            if (current == null) {
                Refusals.ignoreInput(connection);
                connection.reset();
            } else {
                current.accept(connection);
            }
        }

        @Override
        public void onClosed() {
            Router current = router;
            if (current != null) {
                current.close();
            }
        }
    }
}
