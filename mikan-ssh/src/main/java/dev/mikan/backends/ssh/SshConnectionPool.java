package dev.mikan.backends.ssh;

import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.channel.exception.SshChannelOpenException;
import org.jspecify.annotations.Nullable;

/**
 * Opens shells as SSH channels, on as few connections as possible.
 *
 * <p>A shell goes on the first open connection that has room, and otherwise on a new one. A connection starts with room
 * for {@link #MAX_CHANNELS}; if sshd refuses a channel, its room is lowered to the channels that it has. After any
 * other failure the connection is closed and the shell is tried once more. One connection with no channels is kept
 * open.
 */
final class SshConnectionPool implements ShellConnector, AutoCloseable {
    /** sshd's default for MaxSessions. A lower limit is learned from its refusals. */
    private static final int MAX_CHANNELS = 10;

    private final SshSessionFactory sessions;
    /** Allows one login at a time, which also stays under sshd's MaxStartups. */
    private final ReentrantLock loginLock = new ReentrantLock();

    private final List<PooledConnection> open = new ArrayList<>();
    private @Nullable FailedLogin lastFailure;

    private record FailedLogin(long nanoTime, IOException cause) {}

    /** Its counts are guarded by {@code open}. */
    private static final class PooledConnection {
        final ClientSession session;
        int channels = 1;
        int room = MAX_CHANNELS;

        PooledConnection(ClientSession session) {
            this.session = session;
        }
    }

    SshConnectionPool(SshSessionFactory sessions) {
        this.sessions = sessions;
    }

    /** Connects now, unless a connection with room is open. */
    void connect() throws IOException {
        release(reserve());
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        long began = System.nanoTime();
        Duration timeout = sessions.destination().timing().connect();
        for (int failures = 0; ; ) {
            PooledConnection connection = reserve();
            try {
                return SshShellChannel.open(connection.session, receiver, timeout, () -> release(connection));
            } catch (IOException | RuntimeException e) {
                boolean refused = e.getCause() instanceof SshChannelOpenException;
                boolean full = refused && shrink(connection);
                if (!full) {
                    // It may have died unnoticed, as when the VM is restarted.
                    connection.session.close(true);
                }
                release(connection);
                if ((!full && ++failures == 2) || System.nanoTime() - began > 4 * timeout.toNanos()) {
                    throw new IOException(
                            sessions.destination() + " opened no shell: " + Text.clause(e)
                                    + ". Check MaxSessions in its sshd_config, and its log.",
                            e);
                }
            }
        }
    }

    /** Lowers the connection's room to its other channels. Returns false if it has none. */
    private boolean shrink(PooledConnection connection) {
        synchronized (open) {
            connection.room = Math.min(connection.room, connection.channels - 1);
            return connection.room > 0;
        }
    }

    private PooledConnection reserve() throws IOException {
        long asked = System.nanoTime();
        Optional<PooledConnection> free = reserveFree();
        if (free.isPresent()) {
            return free.get();
        }
        loginLock.lock();
        try {
            free = reserveFree();
            return free.isPresent() ? free.get() : logIn(asked);
        } finally {
            loginLock.unlock();
        }
    }

    private PooledConnection logIn(long asked) throws IOException {
        // Threads that waited for a failed login share its error, so that their timeouts do not add up.
        if (lastFailure != null && lastFailure.nanoTime() - asked > 0) {
            throw new IOException(lastFailure.cause().getMessage(), lastFailure.cause());
        }
        try {
            var connection = new PooledConnection(sessions.connect());
            synchronized (open) {
                open.add(connection);
            }
            return connection;
        } catch (IOException e) {
            lastFailure = new FailedLogin(System.nanoTime(), e);
            throw e;
        }
    }

    private Optional<PooledConnection> reserveFree() {
        synchronized (open) {
            open.removeIf(connection -> !connection.session.isOpen());
            Optional<PooledConnection> free = open.stream()
                    .filter(connection -> connection.channels < connection.room)
                    .findFirst();
            free.ifPresent(connection -> connection.channels++);
            return free;
        }
    }

    /** Releases a channel. An unused connection is closed if another unused one is open. */
    private void release(PooledConnection connection) {
        boolean surplus;
        synchronized (open) {
            surplus = --connection.channels == 0
                    && open.stream()
                            .anyMatch(other ->
                                    !other.equals(connection) && other.channels == 0 && other.session.isOpen());
            if (surplus) {
                open.remove(connection);
            }
        }
        if (surplus) {
            connection.session.close(false);
        }
    }

    @Override
    public void close() {
        sessions.close();
    }
}
