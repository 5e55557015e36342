package dev.mikan.backends.ssh;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.channels.UnresolvedAddressException;
import java.security.PublicKey;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.sshd.client.ClientBuilder;
import org.apache.sshd.client.SshClient;
import org.apache.sshd.client.config.hosts.HostConfigEntryResolver;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.NamedFactory;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.SshException;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.future.CancelOption;
import org.apache.sshd.common.keyprovider.KeyIdentityProvider;
import org.apache.sshd.common.signature.Signature;
import org.apache.sshd.common.util.net.SshdSocketAddress;
import org.apache.sshd.core.CoreModuleProperties;
import org.jspecify.annotations.Nullable;

/** Connects to one server, checks its host key and logs in. Keys and known hosts are read anew each time. */
final class SshSessionFactory implements AutoCloseable {
    /** Kept in a field, because an unreferenced logger is garbage-collected and loses its level. */
    private static final Logger MINA = Logger.getLogger("org.apache.sshd");

    static {
        // MINA logs failures that mikan reports itself. Keep any level that the user has set.
        if (MINA.getLevel() == null) {
            MINA.setLevel(Level.OFF);
        }
    }

    private final SshDestination destination;
    private final Consumer<Event> events;
    private final Optional<SshSessionFactory> jump;
    private final SshClient client = ClientBuilder.builder()
            .hostConfigEntryResolver(HostConfigEntryResolver.EMPTY)
            .build();
    private final List<NamedFactory<Signature>> signatures = client.getSignatureFactories().stream()
            .filter(signature -> !signature.getName().contains("-cert-"))
            .toList();

    SshSessionFactory(SshDestination destination, Consumer<Event> events) {
        this.destination = destination;
        this.events = events;
        this.jump = destination.jump().map(next -> new SshSessionFactory(next, events));
        // Without a provider of its own, MINA would read the keys in the JVM's home.
        client.setKeyIdentityProvider(KeyIdentityProvider.EMPTY_KEYS_PROVIDER);
        CoreModuleProperties.TCP_NODELAY.set(client, true);
        CoreModuleProperties.IO_CONNECT_TIMEOUT.set(client, destination.timing().connect());
        CoreModuleProperties.HEARTBEAT_REQUEST.set(client, "keepalive@openssh.com");
        CoreModuleProperties.HEARTBEAT_INTERVAL.set(client, destination.timing().aliveInterval());
        CoreModuleProperties.HEARTBEAT_NO_REPLY_MAX.set(
                client, destination.timing().missedAlives());
        CoreModuleProperties.IDLE_TIMEOUT.set(client, Duration.ZERO);
        // A command may leave its input unread for as long as it runs.
        CoreModuleProperties.WAIT_FOR_SPACE_TIMEOUT.set(client, Duration.ofDays(366));
        client.start();
    }

    SshDestination destination() {
        return destination;
    }

    /**
     * Opens one connection. Calls must not overlap.
     *
     * @throws IOException if the server is out of reach
     * @throws MikanException if its key or the login is refused
     */
    ClientSession connect() throws IOException {
        if (jump.isEmpty()) {
            return logIn(destination.host(), destination.port());
        }
        ClientSession through = jump.get().connect();
        try {
            SshdSocketAddress entrance = through.startLocalPortForwarding(
                    new SshdSocketAddress(InetAddress.getLoopbackAddress().getHostAddress(), 0),
                    new SshdSocketAddress(destination.host(), destination.port()));
            ClientSession session = logIn(entrance.getHostName(), entrance.getPort());
            // Close the forwarded port so that no other local program can use it. This connection stays up.
            through.stopLocalPortForwarding(entrance);
            session.addCloseFutureListener(closed -> through.close(true));
            through.addCloseFutureListener(closed -> session.close(true));
            return session;
        } catch (IOException | RuntimeException e) {
            through.close(true);
            throw e;
        }
    }

    private ClientSession logIn(String host, int port) throws IOException {
        var known = new KnownHosts(destination);
        var identities = new Identities(destination);
        var refusal = new AtomicReference<MikanException>();
        var newKey = new AtomicReference<PublicKey>();
        client.setSignatureFactories(signatures.stream()
                .sorted(Comparator.comparingInt(signature -> rank(signature.getName(), known)))
                .toList());
        client.setUserAuthFactories(List.of(identities.login()));
        Duration timeout = destination.timing().connect();
        ClientSession session = null;
        try {
            client.setServerKeyVerifier((peer, address, key) -> {
                try {
                    return !known.check(key)
                            || newKey.compareAndSet(null, key)
                            || KeyUtils.compareKeys(newKey.get(), key);
                } catch (MikanException e) {
                    refusal.set(e);
                    return false;
                }
            });
            session = client.connect(destination.user(), host, port)
                    .verify(timeout, CancelOption.CANCEL_ON_TIMEOUT)
                    .getSession();
            // Renewing this connection's keys must not depend on what a later login sets on the client.
            session.setServerKeyVerifier(client.getServerKeyVerifier());
            session.setSignatureFactories(client.getSignatureFactories());
            session.auth().verify(timeout);
            remember(known, newKey.get());
            return session;
        } catch (IOException | RuntimeException e) {
            if (session != null) {
                session.close(true);
            }
            MikanException refused = e instanceof MikanException own ? own : refusal.get();
            if (refused != null) {
                throw refused;
            }
            if (isRefusedLogin(e)) {
                throw new MikanException(
                        Kind.DENIED,
                        destination + " refused the login: " + identities.summary()
                                + ". Add your public key to that user's authorized_keys, or set sandbox.ssh.identityFile.");
            }
            throw new IOException(
                    "Could not reach " + destination + " over SSH: " + reason(e)
                            + ". Check that the VM is up and that sshd listens there.",
                    e);
        }
    }

    private void remember(KnownHosts known, @Nullable PublicKey newKey) {
        if (newKey != null) {
            known.add(newKey);
            events.accept(new Event.Warning("Trusting the host key of " + destination + " ("
                    + KeyUtils.getFingerPrint(newKey) + ") from now on. It is recorded in " + known.file() + "."));
        }
    }

    /** Prefers a key type that is in known_hosts, and then ed25519, which is what {@code ssh} would record. */
    private static int rank(String signature, KnownHosts known) {
        String type = KeyUtils.getCanonicalKeyType(signature);
        return known.hasType(type) ? 0 : type.equals("ssh-ed25519") ? 1 : 2;
    }

    private static boolean isRefusedLogin(Exception failure) {
        return failure instanceof SshException ssh
                && (ssh.getDisconnectCode() == SshConstants.SSH2_DISCONNECT_NO_MORE_AUTH_METHODS_AVAILABLE
                        || Text.reason(ssh).contains("Too many authentication failures"));
    }

    private String reason(Exception failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        return switch (cause) {
            case UnresolvedAddressException e -> "no such host";
            case TimeoutException e ->
                "no answer within " + destination.timing().connect().toSeconds() + " s";
            default -> Text.reason(cause);
        };
    }

    @Override
    public void close() {
        client.close(true);
        jump.ifPresent(SshSessionFactory::close);
    }
}
