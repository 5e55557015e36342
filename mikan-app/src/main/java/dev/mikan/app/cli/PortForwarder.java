package dev.mikan.app.cli;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.PortConnection;
import dev.mikan.Ports;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;

/** Listens on 127.0.0.1, and carries each connection to one port of a sandbox, on threads of its own. */
final class PortForwarder implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final int PROBE_TIMEOUT_MILLIS = 1000;

    private final Ports ports;
    private final int port;
    private final ServerSocket listener;
    private final Set<ForwardedConnection> open = ConcurrentHashMap.newKeySet();

    /** Why the last connection failed, or empty if it did not. A client that keeps trying gets one message. */
    private final AtomicReference<String> lastFailure = new AtomicReference<>("");

    /** Starts to listen. A {@code localPort} of 0 takes any free port. */
    PortForwarder(Ports ports, int port, int localPort) throws IOException {
        this.ports = ports;
        this.port = port;
        try {
            this.listener = listen(localPort);
        } catch (BindException e) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "Could not listen on " + LOOPBACK.getHostAddress() + ":" + localPort + ": " + Text.clause(e)
                            + ". Name another local port, or take any free one with " + port + ":0.",
                    e);
        }
    }

    /**
     * Whether the sandbox's loopback is this machine's, where a forward from a port to the same port would connect to
     * itself without end. The mode does not tell, since a container may be on the host's network. So this listens on a
     * spare port, and sees whether a connection to that port of the sandbox arrives here.
     */
    static boolean sharesLoopback(Ports ports) throws IOException {
        try (ServerSocket probe = listen(0)) {
            probe.setSoTimeout(PROBE_TIMEOUT_MILLIS);
            ports.connect(probe.getLocalPort()).close();
            probe.accept().close();
            return true;
        } catch (SocketTimeoutException answeredInTheSandbox) {
            return false;
        } catch (MikanException e) {
            if (e.kind() == Kind.NOT_FOUND) {
                return false;
            }
            throw e;
        }
    }

    String address() {
        return LOOPBACK.getHostAddress() + ":" + listener.getLocalPort();
    }

    /** Accepts connections until {@link #stopListening()}. */
    void run() throws IOException {
        try {
            while (true) {
                Socket client = listener.accept();
                Thread.startVirtualThread(() -> forward(client));
            }
        } catch (IOException e) {
            if (!listener.isClosed()) {
                throw e;
            }
        }
    }

    void stopListening() {
        try {
            listener.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Resets the open connections, so that neither side takes a cut transfer for a whole one. */
    @Override
    public void close() {
        stopListening();
        open.forEach(ForwardedConnection::reset);
    }

    private void forward(Socket client) {
        PortConnection server;
        try {
            server = ports.connect(port);
        } catch (MikanException e) {
            String failure = String.valueOf(e.getMessage());
            if (!listener.isClosed() && !failure.equals(lastFailure.getAndSet(failure))) {
                Streams.say(failure);
            }
            ForwardedConnection.reset(client);
            return;
        }
        lastFailure.set("");
        var connection = new ForwardedConnection(client, server);
        open.add(connection);
        try {
            connection.carry();
        } finally {
            open.remove(connection);
        }
    }

    private static ServerSocket listen(int localPort) throws IOException {
        return new ServerSocket(localPort, Ports.MAX_CONNECTIONS, LOOPBACK);
    }
}
