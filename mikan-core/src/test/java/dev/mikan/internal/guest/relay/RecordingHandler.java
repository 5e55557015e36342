package dev.mikan.internal.guest.relay;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Stands where the gateway would, and keeps what the relay tells it. */
final class RecordingHandler implements GuestNetwork.Handler {
    record Query(String text, Consumer<byte[]> answer) {}

    /** A connection, whose data is consumed only once a test says so. */
    static final class Peer implements GuestConnection.Listener {
        final GuestConnection connection;
        final CompletableFuture<Void> inputEnded = new CompletableFuture<>();
        final CompletableFuture<Void> reset = new CompletableFuture<>();
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private Consumer<byte[]> reaction = bytes -> {};

        Peer(GuestConnection connection) {
            this.connection = connection;
        }

        @Override
        public synchronized void onData(byte[] bytes) {
            received.writeBytes(bytes);
            reaction.accept(bytes);
        }

        @Override
        public void onInputEnd() {
            inputEnded.complete(null);
        }

        @Override
        public void onReset() {
            reset.complete(null);
        }

        byte[] received() {
            return received.toByteArray();
        }

        int size() {
            return received.size();
        }

        Peer consume() {
            return react(bytes -> connection.consumed(bytes.length));
        }

        /** Sends back all that comes, and then closes. */
        void echo() {
            react(bytes -> connection.write(ByteBuffer.wrap(bytes), () -> connection.consumed(bytes.length)));
            var unused = inputEnded.thenRun(connection::close);
        }

        private synchronized Peer react(Consumer<byte[]> toData) {
            reaction = toData;
            toData.accept(received());
            return this;
        }

        CompletableFuture<Void> write(byte[] bytes) {
            var done = new CompletableFuture<Void>();
            connection.write(ByteBuffer.wrap(bytes), () -> done.complete(null));
            return done;
        }
    }

    final BlockingQueue<Peer> peers = new LinkedBlockingQueue<>();
    final BlockingQueue<Query> queries = new LinkedBlockingQueue<>();
    final CompletableFuture<Void> closed = new CompletableFuture<>();

    @Override
    public void onQuery(byte[] query, Consumer<byte[]> answer) {
        queries.add(new Query(new String(query, ISO_8859_1), answer));
    }

    @Override
    public void onConnection(GuestConnection connection) {
        var peer = new Peer(connection);
        connection.start(peer);
        peers.add(peer);
    }

    @Override
    public void onClosed() {
        closed.complete(null);
    }

    Peer nextPeer() throws InterruptedException {
        return requireNonNull(peers.poll(1, TimeUnit.MINUTES), "no connection came");
    }

    Query nextQuery() throws InterruptedException {
        return requireNonNull(queries.poll(1, TimeUnit.MINUTES), "no query came");
    }
}
