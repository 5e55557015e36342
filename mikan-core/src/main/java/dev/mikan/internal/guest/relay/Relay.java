package dev.mikan.internal.guest.relay;

import static dev.mikan.internal.guest.relay.Frame.require;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Output;
import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One running helper, as a {@link GuestNetwork} or as the way to a guest's ports. {@link Frame} describes what the two say to each other.
 *
 * <p>The guest may have replaced the helper, so nothing that it sends is trusted. A frame that a true helper would not send
 * closes the relay, and so does a handler that throws. A closed relay resets its connections and never opens again.
 *
 * <p>The connector's thread reads the frames and calls the handler. A thread of the relay's own writes, from the {@link
 * Outbox}. No other thread ever waits for the helper, except by {@link #open}, {@link #ping} and {@link #stopListening}.
 */
public final class Relay implements GuestNetwork, AutoCloseable {
    static final int MAX_QUERIES = 512;
    static final int MAX_LISTENERS = 256;
    private static final int MAX_REQUESTS = 1024;
    private static final int MAX_SAID_BYTES = 500;
    private static final long WRITER_STACK_BYTES = 256 << 10;
    private static final byte[] NOTHING = {};

    private static final class Request {
        final CompletableFuture<Boolean> reply = new CompletableFuture<>();
        boolean sent;
    }

    private final RelayConnection.Shared shared = new RelayConnection.Shared();
    private final CompletableFuture<Integer> ready = new CompletableFuture<>();

    /** Held while the handler or a listener is called, so that the news of the end comes last. */
    private final ReentrantLock delivering = new ReentrantLock();

    private final FrameReader reader = new FrameReader(this::onFrame);
    private volatile @Nullable Handler handler;
    private volatile boolean closed;

    // The shared lock guards the rest.
    private final Map<Integer, RelayConnection> connections = new HashMap<>();
    private final Queue<Request> requests = new ArrayDeque<>();
    private final Map<InetSocketAddress, CompletableFuture<Boolean>> listeners = new HashMap<>();
    private final ByteArrayOutputStream said = new ByteArrayOutputStream();
    private final ConnectRequests connecting = new ConnectRequests();
    private int queries;
    private Runnable disconnect = () -> {};

    private Relay() {}

    /** Starts a helper and ends it, to show that it runs. */
    public static void tryOut(RelayConnector connector, Duration timeout) throws IOException {
        open(connector, guest -> new NoTraffic(), timeout).close();
    }

    /** Starts a helper that serves only {@link #connect}. */
    public static Relay openForPorts(RelayConnector connector, Duration timeout) throws IOException {
        return open(connector, guest -> new NoTraffic(), timeout);
    }

    /**
     * Starts a helper, and returns once it listens. If that fails, the handler is told of the end as usual.
     *
     * @throws IOException with what the helper said on stderr
     */
    public static Relay open(
            RelayConnector connector, Function<GuestNetwork, GuestNetwork.Handler> handler, Duration timeout)
            throws IOException {
        var relay = new Relay();
        boolean opened = false;
        try {
            relay.handler = handler.apply(relay);
            relay.startWriting(connector.open(relay.new Receiver()));
            relay.awaitReady(timeout);
            opened = true;
            return relay;
        } finally {
            if (!opened) {
                relay.close();
            }
        }
    }

    private void startWriting(ShellConnector.Channel channel) {
        Thread.Builder builder = channel.suitsVirtualThreads()
                ? Thread.ofVirtual()
                : Thread.ofPlatform().daemon().stackSize(WRITER_STACK_BYTES);
        Thread writer = builder.name("mikan-relay").start(() -> write(channel));
        synchronized (shared.lock) {
            if (!closed) {
                disconnect = () -> {
                    channel.close();
                    writer.interrupt();
                };
                return;
            }
        }
        channel.close();
    }

    private void write(ShellConnector.Channel channel) {
        try {
            // Until it greets, the helper may still be a shell, which would read frames as its script.
            var unused = ready.get();
            shared.outbox.sendUntilClosed(channel);
        } catch (IOException | InterruptedException | ExecutionException e) {
            // The helper is gone, or the relay was closed.
        } finally {
            close();
        }
    }

    private void awaitReady(Duration timeout) throws IOException {
        try {
            ready.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw notStarted(Text.reason(requireNonNull(e.getCause())));
        } catch (TimeoutException e) {
            throw notStarted("it did not answer within " + timeout.toMillis() + " ms");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while the helper started");
        }
    }

    private IOException notStarted(String otherwise) {
        synchronized (shared.lock) {
            String words = Text.line(said.toString(UTF_8));
            return new IOException("the helper did not start: " + (words.isBlank() ? otherwise : words));
        }
    }

    public boolean isOpen() {
        return !closed;
    }

    /** The helper's process id, as it sees it. It is above 1, but a hostile helper can name any process. */
    public int pid() {
        return ready.join();
    }

    /** Whether the helper answers in time. */
    public boolean ping(Duration timeout) {
        return await(request(Frame.PING, NOTHING), timeout);
    }

    /**
     * Has the helper accept what is queued, and then leave new connections and queries to another helper. Open connections
     * go on. After the timeout this returns even if the helper has not answered.
     */
    public void stopListening(Duration timeout) {
        await(request(Frame.STOP, NOTHING), timeout);
        synchronized (shared.lock) {
            listeners.clear();
        }
    }

    /** How many connections {@link #close} would cut. A closed one counts until its program has been sent all. */
    public int connections() {
        synchronized (shared.lock) {
            return connections.size();
        }
    }

    /** How long ago a connection was last opened, or data last moved on one. */
    public Duration silence() {
        long lastMoved = shared.lastMoved;
        return Duration.ofNanos(System.nanoTime() - lastMoved);
    }

    @Override
    public CompletableFuture<Boolean> listen(Inet4Address address, int port) {
        if (!address.isLoopbackAddress() || port < 1 || port > 0xffff) {
            return CompletableFuture.completedFuture(false);
        }
        var endpoint = new InetSocketAddress(address, port);
        synchronized (shared.lock) {
            CompletableFuture<Boolean> known = listeners.get(endpoint);
            if (known == null || !known.getNow(true)) {
                // A port that was taken may be free by now, so a failure is not remembered.
                listeners.values().removeIf(reply -> !reply.getNow(true));
                if (listeners.size() >= MAX_LISTENERS) {
                    return CompletableFuture.completedFuture(false);
                }
                ByteBuffer payload = ByteBuffer.allocate(Frame.ENDPOINT).put(address.getAddress());
                known = request(Frame.LISTEN, payload.putShort((short) port).array());
                listeners.put(endpoint, known);
            }
            return known.copy();
        }
    }

    /**
     * Has the helper connect to a port of its loopback, unless {@code limit} connections are open or asked for. The result
     * fails with a {@code ConnectException} if nothing listens, a {@code SocketTimeoutException} if the server has no room,
     * and another {@code IOException} if the helper is gone.
     */
    public Optional<CompletableFuture<GuestConnection>> connect(
            int port, GuestConnection.Listener listener, int limit) {
        synchronized (shared.lock) {
            if (closed) {
                return Optional.of(CompletableFuture.failedFuture(new IOException("the helper ended")));
            }
            if (connections.size() + connecting.size() >= limit) {
                return Optional.empty();
            }
            var request = new ConnectRequests.Request(port, listener, new CompletableFuture<>());
            ByteBuffer ticket = ByteBuffer.allocate(Integer.BYTES).putInt(connecting.add(request));
            shared.outbox.add(Frame.CONNECT.encode(port, ticket.array()), () -> {});
            return Optional.of(request.result());
        }
    }

    private CompletableFuture<Boolean> request(Frame type, byte[] payload) {
        synchronized (shared.lock) {
            if (closed || requests.size() >= MAX_REQUESTS) {
                return CompletableFuture.completedFuture(false);
            }
            var request = new Request();
            requests.add(request);
            shared.outbox.add(type.encode(0, payload), () -> request.sent = true);
            return request.reply;
        }
    }

    private static boolean await(CompletableFuture<Boolean> reply, Duration timeout) {
        try {
            return reply.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException e) {
            return false;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Ends the helper, which resets its connections. It never blocks; the handler is told soon after. */
    @Override
    public void close() {
        close("the relay was closed");
    }

    private void close(String reason) {
        Runnable hangUp;
        synchronized (shared.lock) {
            if (closed) {
                return;
            }
            closed = true;
            shared.outbox.close();
            listeners.clear();
            hangUp = disconnect;
        }
        ready.completeExceptionally(new IOException(reason));
        Thread.startVirtualThread(this::tellOfEnd);
        hangUp.run();
    }

    private void tellOfEnd() {
        delivering.lock();
        try {
            var calls = new ArrayList<Runnable>();
            synchronized (shared.lock) {
                connections.values().forEach(connection -> calls.addAll(connection.onRelayClosed()));
                connections.clear();
                requests.forEach(request -> calls.add(() -> request.reply.complete(false)));
                requests.clear();
                calls.addAll(connecting.abandon());
            }
            Handler told = handler;
            if (told != null) {
                calls.add(told::onClosed);
            }
            RelayConnection.runAll(calls);
        } finally {
            delivering.unlock();
        }
    }

    private final class Receiver implements ShellConnector.Receiver {
        @Override
        public void onBytes(Output stream, byte[] bytes, int offset, int length) {
            if (stream == Output.STDERR) {
                remember(bytes, offset, length);
                return;
            }
            boolean understood = false;
            delivering.lock();
            try {
                if (!closed) {
                    reader.read(ByteBuffer.wrap(bytes, offset, length));
                }
                understood = true;
            } catch (ProtocolException e) {
                if (length > 0 && bytes[offset] != 0) {
                    // No frame starts so. An engine that cannot start the helper may say why on stdout.
                    remember(bytes, offset, length);
                }
                close("it sent " + e.getMessage());
            } finally {
                delivering.unlock();
                if (!understood) {
                    close();
                }
            }
        }

        private void remember(byte[] bytes, int offset, int length) {
            synchronized (shared.lock) {
                said.write(bytes, offset, Math.min(length, MAX_SAID_BYTES - said.size()));
            }
        }

        @Override
        public void onClosed(String reason) {
            close(reason);
        }
    }

    private void onFrame(Frame type, int id, byte[] payload) throws ProtocolException {
        require(!closed, "a frame after the end");
        require(ready.isDone() != (type == Frame.READY), "no greeting, or a second one");
        switch (type) {
            case READY -> onReady(id, ByteBuffer.wrap(payload).getInt());
            case OPEN -> onOpen(id, payload);
            case DATA -> connection(id).onData(payload);
            case CREDIT -> connection(id).onCredit(ByteBuffer.wrap(payload).getInt());
            case END -> connection(id).onEnd();
            case RESET -> connection(id).onReset();
            case RELEASED -> onReleased(id);
            case QUERY -> onQuery(payload);
            case REPLY -> onReply(id == 1);
            case CONNECTED -> onConnected(id, ByteBuffer.wrap(payload).getInt());
            case REFUSED -> takeRequest(ByteBuffer.wrap(payload).getInt()).refuse(id != 0);
            case CLOSE, ANSWER, PING, LISTEN, STOP, CONNECT, RESIZE, EXIT ->
                throw new ProtocolException("a frame that no relay sends");
        }
    }

    private void onReady(int version, int pid) throws ProtocolException {
        require(version == Frame.VERSION, "the greeting of another version");
        // To kill(1), 0 and negative numbers mean whole groups, and 1 is the sandbox itself.
        require(pid > 1, "a process id that no helper has");
        ready.complete(pid);
    }

    private RelayConnection connection(int id) throws ProtocolException {
        synchronized (shared.lock) {
            RelayConnection connection = connections.get(id);
            if (connection == null) {
                throw new ProtocolException("a frame for a connection that is not open");
            }
            return connection;
        }
    }

    private void onOpen(int id, byte[] endpoint) throws ProtocolException {
        Inet4Address address = address(endpoint);
        int port = ByteBuffer.wrap(endpoint).getChar(4);
        require(address.isLoopbackAddress() && port > 0, "a connection to where no helper listens");
        RelayConnection connection = addConnection(id, address, port);
        requireNonNull(handler).onConnection(connection);
        connection.resetUnlessStarted();
    }

    private void onConnected(int id, int ticket) throws ProtocolException {
        ConnectRequests.Request request = takeRequest(ticket);
        try {
            RelayConnection connection = addConnection(id, address(new byte[] {127, 0, 0, 1}), request.port());
            connection.start(request.listener());
            if (!request.result().complete(connection)) {
                connection.reset();
            }
        } catch (ProtocolException e) {
            request.result().completeExceptionally(e);
            throw e;
        }
    }

    private ConnectRequests.Request takeRequest(int ticket) throws ProtocolException {
        synchronized (shared.lock) {
            return connecting.remove(ticket);
        }
    }

    private RelayConnection addConnection(int id, Inet4Address address, int port) throws ProtocolException {
        var connection = new RelayConnection(shared, id, address, port);
        synchronized (shared.lock) {
            require(id < MAX_CONNECTIONS && connections.putIfAbsent(id, connection) == null, "an id that is not free");
        }
        shared.lastMoved = System.nanoTime();
        return connection;
    }

    private static Inet4Address address(byte[] endpoint) {
        try {
            return (Inet4Address) InetAddress.getByAddress(Arrays.copyOf(endpoint, 4));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("four bytes are always an address", e);
        }
    }

    private void onReleased(int id) throws ProtocolException {
        connection(id).onReleased();
        synchronized (shared.lock) {
            connections.remove(id);
        }
    }

    private void onQuery(byte[] payload) {
        synchronized (shared.lock) {
            if (queries == MAX_QUERIES) {
                return;
            }
            queries++;
        }
        byte[] sender = Arrays.copyOf(payload, Frame.ENDPOINT);
        var answered = new AtomicBoolean();
        requireNonNull(handler).onQuery(Arrays.copyOfRange(payload, Frame.ENDPOINT, payload.length), answer -> {
            if (!answered.getAndSet(true)) {
                answer(sender, answer);
            }
        });
    }

    /** A query counts until its answer has left the outbox, so a helper that reads nothing cannot fill that. */
    private void answer(byte[] sender, byte[] answer) {
        synchronized (shared.lock) {
            if (answer.length == 0 || answer.length > Frame.MAX_DATAGRAM) {
                queries--;
                return;
            }
            ByteBuffer payload = ByteBuffer.allocate(sender.length + answer.length);
            shared.outbox.add(
                    Frame.ANSWER.encode(0, payload.put(sender).put(answer).array()), () -> queries--);
        }
    }

    private void onReply(boolean success) throws ProtocolException {
        Request request;
        synchronized (shared.lock) {
            require(!requests.isEmpty() && requests.element().sent, "a reply to nothing");
            request = requests.remove();
        }
        request.reply.complete(success);
    }
}
