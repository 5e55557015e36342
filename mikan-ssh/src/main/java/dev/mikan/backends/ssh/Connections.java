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

/** Opens shells as channels of as few connections as will carry them, and connects again after a drop. */
final class Connections implements ShellConnector, AutoCloseable {
    /** sshd's default for MaxSessions. A lower limit is learned from its refusals. */
    private static final int MOST_CHANNELS = 10;

    private final Dialer dialer;
    /** Logins take turns, which also keeps them under sshd's MaxStartups. */
    private final ReentrantLock dialling = new ReentrantLock();

    private final List<Connection> open = new ArrayList<>();
    private @Nullable FailedDial lastFailure;

    private record FailedDial(long nanoTime, IOException cause) {}

    /** Its counts are guarded by {@code open}. */
    private static final class Connection {
        final ClientSession session;
        int channels = 1;
        int room = MOST_CHANNELS;

        Connection(ClientSession session) {
            this.session = session;
        }
    }

    Connections(Dialer dialer) {
        this.dialer = dialer;
    }

    /** Makes sure of one connection. */
    void connect() throws IOException {
        release(reserve());
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        long began = System.nanoTime();
        Duration patience = dialer.destination().timing().connect();
        for (int failures = 0; ; ) {
            Connection connection = reserve();
            try {
                return RemoteShell.open(connection.session, receiver, patience, () -> release(connection));
            } catch (IOException | RuntimeException e) {
                boolean refused = e.getCause() instanceof SshChannelOpenException;
                boolean full = refused && shrink(connection);
                if (!full) {
                    // It may have died unnoticed, as when the VM is restarted.
                    connection.session.close(true);
                }
                release(connection);
                if ((!full && ++failures == 2) || System.nanoTime() - began > 4 * patience.toNanos()) {
                    throw new IOException(
                            dialer.destination() + " opened no shell: " + Text.reason(e)
                                    + ". Check MaxSessions in its sshd_config, and its log.",
                            e);
                }
            }
        }
    }

    /** Lowers the connection's limit to what it carries besides the refused channel, unless that is nothing. */
    private boolean shrink(Connection connection) {
        synchronized (open) {
            connection.room = Math.min(connection.room, connection.channels - 1);
            return connection.room > 0;
        }
    }

    private Connection reserve() throws IOException {
        long asked = System.nanoTime();
        Optional<Connection> spare = reserveSpare();
        if (spare.isPresent()) {
            return spare.get();
        }
        dialling.lock();
        try {
            spare = reserveSpare();
            return spare.isPresent() ? spare.get() : dial(asked);
        } finally {
            dialling.unlock();
        }
    }

    private Connection dial(long asked) throws IOException {
        // Those who waited for a failing login share its result, so that their timeouts do not add up.
        if (lastFailure != null && lastFailure.nanoTime() - asked > 0) {
            throw new IOException(lastFailure.cause().getMessage(), lastFailure.cause());
        }
        try {
            var connection = new Connection(dialer.dial());
            synchronized (open) {
                open.add(connection);
            }
            return connection;
        } catch (IOException e) {
            lastFailure = new FailedDial(System.nanoTime(), e);
            throw e;
        }
    }

    private Optional<Connection> reserveSpare() {
        synchronized (open) {
            open.removeIf(connection -> !connection.session.isOpen());
            Optional<Connection> spare = open.stream()
                    .filter(connection -> connection.channels < connection.room)
                    .findFirst();
            spare.ifPresent(connection -> connection.channels++);
            return spare;
        }
    }

    /** Gives a channel back. Of the connections that carry none, one is kept. */
    private void release(Connection connection) {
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
        dialer.close();
    }
}
