package dev.mikan.internal.runtime.network;

import dev.mikan.MikanException;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.guest.relay.Relay;
import dev.mikan.spi.Locks;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.RelayConnector;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one helper running in one sandbox, in turns with the other mikan processes that use it.
 *
 * <p>The process whose helper runs is the <em>owner</em>, and holds {@code relay:KEY}. The others stand by, and the first
 * to find that lock free starts a helper of its own. It holds {@code relay-start:KEY} meanwhile, so whoever has that lock
 * and finds an owner knows that a helper listens. All of them share {@code relay-users:KEY}, which tells an owner that
 * leaves whether anybody will take over. If so, the two helpers listen side by side for a moment, and the old owner stays
 * until its connections have ended.
 *
 * <p>A helper that ends is started again after a pause, which grows while the guest keeps killing it. Once a start has
 * failed, as in a sandbox that has stopped, nothing more is tried until the next call of {@link #start}.
 */
final class RelayKeeper {
    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

    /** A connection that is silent for this long is probably an idle one in a pool, and not worth waiting for. */
    private static final Duration MAX_SILENCE = Duration.ofSeconds(30);

    private record Running(Relay relay, Held ownership, CompletableFuture<Boolean> ended) {}

    private final RelayConnector connector;
    private final Function<GuestNetwork, GuestNetwork.Handler> gateway;
    private final Locks locks;
    private final String key;
    private final ReentrantLock changing = new ReentrantLock();
    private volatile @Nullable Running running;

    /** This process's share of {@code relay-users:KEY}, for as long as it owns or stands by. */
    private volatile @Nullable Held membership;

    private boolean closed;

    RelayKeeper(
            RelayConnector connector, Function<GuestNetwork, GuestNetwork.Handler> gateway, Locks locks, String key) {
        this.connector = connector;
        this.gateway = gateway;
        this.locks = locks;
        this.key = key;
    }

    /** This process's helper, if it runs one. */
    Optional<Relay> relay() {
        return Optional.ofNullable(running).map(Running::relay).filter(Relay::isOpen);
    }

    /** Whether it owns or stands by. */
    boolean isActive() {
        return membership != null;
    }

    /** Returns once a helper listens: this process's, or another's. */
    void start() throws IOException {
        changing.lock();
        try {
            if (!closed && membership == null) {
                Held joined = connector.isInSharedGuest() ? locks.shared("relay-users:" + key) : new Unshared();
                membership = joined;
                Thread.ofVirtual().name("mikan-relay-standby").start(() -> standBy(joined));
            }
            takeOverIfFree();
        } finally {
            changing.unlock();
        }
    }

    private void takeOverIfFree() throws IOException {
        if (closed || relay().isPresent()) {
            return;
        }
        stopHelper();
        try (Held starting = tryLock("relay-start:", START_TIMEOUT)
                .orElseThrow(() -> new IOException("another mikan process has been starting it for too long"))) {
            Optional<Held> ownership = tryLock("relay:", Duration.ZERO);
            if (ownership.isPresent()) {
                running = open(ownership.get());
            }
        } catch (IOException | RuntimeException e) {
            resign();
            throw e;
        }
    }

    private Running open(Held ownership) throws IOException {
        var ended = new CompletableFuture<Boolean>();
        var unused = ended.thenRun(ownership::close);
        try {
            Relay relay = Relay.open(connector, guest -> new Watched(gateway.apply(guest), ended), START_TIMEOUT);
            return new Running(relay, ownership, ended);
        } catch (IOException | RuntimeException e) {
            ownership.close();
            throw e;
        }
    }

    @SuppressWarnings("ReferenceEquality") // Each time that it joins, it gets a new lock and a new thread.
    private void standBy(Held joined) {
        Duration pause = FIRST_PAUSE;
        while (true) {
            Running own = running;
            if (own != null) {
                long start = System.nanoTime();
                var unused = own.ended().join();
                pause = System.nanoTime() - start > LONGEST_PAUSE.toNanos() ? FIRST_PAUSE : pause;
                LockSupport.parkNanos(pause.toNanos());
                pause = Duration.ofNanos(Math.min(2 * pause.toNanos(), LONGEST_PAUSE.toNanos()));
            } else {
                LockSupport.parkNanos(POLL.toNanos());
            }
            changing.lock();
            try {
                if (membership != joined) {
                    return;
                }
                takeOverIfFree();
            } catch (IOException | MikanException e) {
                // The next command tries again, and is told if that fails too.
                return;
            } finally {
                changing.unlock();
            }
        }
    }

    /** Ends this process's helper and its connections. Standing by ends too, until the next {@link #start}. */
    void reset() {
        changing.lock();
        try {
            resign();
            stopHelper();
        } finally {
            changing.unlock();
        }
    }

    /** Like {@link #reset}, for good. */
    void close() {
        var unused = stopStandingBy();
        reset();
    }

    /**
     * Like {@link #close}, but first lets another process take over, and waits up to {@code limit} for the connections.
     *
     * @param onWait is told how many connections there are to wait for
     */
    void leave(Duration limit, Consumer<Integer> onWait) {
        try {
            Running own = stopStandingBy();
            if (own == null || !own.relay().isOpen() || !othersRemain()) {
                return;
            }
            Relay relay = own.relay();
            own.ownership().close();
            waitWhile(() -> relay.isOpen() && othersRemain() && !hasOwner(), START_TIMEOUT);
            relay.stopListening(FIRST_PAUSE);
            BooleanSupplier busy = () -> relay.isOpen()
                    && relay.connections() > 0
                    && relay.silence().compareTo(MAX_SILENCE) < 0
                    && othersRemain();
            waitWhile(busy, FIRST_PAUSE);
            if (busy.getAsBoolean()) {
                onWait.accept(relay.connections());
                waitWhile(busy, limit);
            }
        } finally {
            reset();
        }
    }

    private @Nullable Running stopStandingBy() {
        changing.lock();
        try {
            closed = true;
            resign();
            return running;
        } finally {
            changing.unlock();
        }
    }

    private void resign() {
        Held joined = membership;
        membership = null;
        if (joined != null) {
            joined.close();
        }
    }

    private void stopHelper() {
        Running own = running;
        running = null;
        if (own != null) {
            own.relay().close();
            own.ended().complete(true);
            own.ownership().close();
        }
    }

    private boolean othersRemain() {
        return isHeld("relay-users:");
    }

    private boolean hasOwner() {
        try (Held starting = tryLock("relay-start:", Duration.ZERO).orElse(null)) {
            return starting != null && isHeld("relay:");
        }
    }

    private boolean isHeld(String prefix) {
        try (Held free = tryLock(prefix, Duration.ZERO).orElse(null)) {
            return free == null;
        }
    }

    private Optional<Held> tryLock(String prefix, Duration timeout) {
        return connector.isInSharedGuest() ? locks.tryExclusive(prefix + key, timeout) : Optional.of(new Unshared());
    }

    private static void waitWhile(BooleanSupplier condition, Duration limit) {
        long start = System.nanoTime();
        while (condition.getAsBoolean() && System.nanoTime() - start < limit.toNanos()) {
            LockSupport.parkNanos(POLL.toNanos() / 5);
        }
    }

    /** Stands for a lock where each process has a sandbox of its own. */
    private static final class Unshared implements Held {
        @Override
        public void close() {}
    }

    /** Passes all on to the gateway, and notes the helper's end. */
    private record Watched(GuestNetwork.Handler gateway, CompletableFuture<Boolean> ended)
            implements GuestNetwork.Handler {
        @Override
        public void onQuery(byte[] query, Consumer<byte[]> answer) {
            gateway.onQuery(query, answer);
        }

        @Override
        public void onConnection(GuestConnection connection) {
            gateway.onConnection(connection);
        }

        @Override
        public void onClosed() {
            ended.complete(true);
            gateway.onClosed();
        }
    }
}
