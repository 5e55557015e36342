package dev.mikan.internal.guest.ports;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Ports;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.internal.guest.relay.Relay;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** One helper in one run of a sandbox, which carries all of this process's connections to its ports. */
public final class PortLink implements AutoCloseable {
    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);

    /** Longer than the helper's own, so it passes only if the helper is stuck. */
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(15);

    private record Open(PortStream stream, BooleanSupplier allowed) {}

    private final Relay relay;
    private final Map<Object, Open> open = new ConcurrentHashMap<>();

    private PortLink(Relay relay) {
        this.relay = relay;
    }

    /** Starts the helper in a guest. */
    public static PortLink open(ShellConnector shells) throws IOException {
        return over(receiver -> HelperLauncher.launch(
                shells, "mikan-ports", "Reaching a port", HelperLauncher.EXEC + "ports", receiver));
    }

    /** Over a helper that {@code connector} starts with the subcommand {@code ports}. */
    public static PortLink over(RelayConnector connector) throws IOException {
        return new PortLink(Relay.openForPorts(connector, START_TIMEOUT));
    }

    /**
     * Gives nothing if nothing listens.
     *
     * @param allowed asked by {@link #cutDisallowed}
     * @throws IOException if the helper is gone, which closes this link
     */
    public Optional<PortConnection> connect(int port, BooleanSupplier allowed) throws IOException {
        var ticket = new Object();
        var stream = new PortStream(() -> open.remove(ticket));
        CompletableFuture<GuestConnection> made = relay.connect(port, stream, Ports.MAX_CONNECTIONS)
                .orElseThrow(() -> new MikanException(
                        Kind.BUSY,
                        "This sandbox has " + Ports.MAX_CONNECTIONS
                                + " connections to its ports, which is the limit. Close some, and try again."));
        try {
            stream.connected(made.orTimeout(CONNECT_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS)
                    .join());
        } catch (CompletionException e) {
            if (e.getCause() instanceof ConnectException) {
                return Optional.empty();
            }
            if (e.getCause() instanceof SocketTimeoutException) {
                throw new MikanException(
                        Kind.BUSY, "The server on port " + port + " takes no more connections now. Try again later.");
            }
            close();
            throw new IOException(
                    e.getCause() instanceof TimeoutException ? "the helper did not answer" : "the helper ended", e);
        }
        open.put(ticket, new Open(stream, allowed));
        return Optional.of(stream);
    }

    public void cutDisallowed() {
        for (Open connection : open.values()) {
            if (!connection.allowed().getAsBoolean()) {
                connection.stream().reset();
            }
        }
    }

    public boolean isOpen() {
        return relay.isOpen();
    }

    /** Whether a connection is open that its user has not closed. */
    public boolean isInUse() {
        return !open.isEmpty();
    }

    /** Whether a connection that was closed may still have data to deliver. */
    public boolean isDelivering() {
        return relay.isOpen() && relay.connections() > open.size();
    }

    /** How long ago a connection was last made, or data last moved on one. */
    public Duration silence() {
        return relay.silence();
    }

    /** Ends the helper, and cuts its connections. */
    @Override
    public void close() {
        relay.close();
    }
}
