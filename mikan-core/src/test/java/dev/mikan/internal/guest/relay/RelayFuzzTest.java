package dev.mikan.internal.guest.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.egress.GuestConnection;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.testing.FuzzTarget;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

public class RelayFuzzTest extends FuzzTarget {
    /**
     * Frames read the same however the stream cuts them. Whatever they say, the relay throws nothing, keeps its promises
     * to the handler, and lets go of every buffer.
     */
    public static void fuzzerTestOneInput(byte[] input) throws Exception {
        assertThat(frames(input, 1)).isEqualTo(frames(input, Integer.MAX_VALUE));

        var helper = new FakeHelper();
        var handler = new Checker();
        try (Relay relay = helper.start(handler)) {
            helper.send(input);
            assertThat(relay.connections()).isLessThanOrEqualTo(GuestNetwork.MAX_CONNECTIONS);
        }
        handler.closed.get(15, TimeUnit.SECONDS);
        assertThat(handler.untold).hasValue(0);
        CompletableFuture.allOf(handler.writes.toArray(CompletableFuture[]::new))
                .get(15, TimeUnit.SECONDS);
    }

    private static List<String> frames(byte[] input, int atOnce) {
        var frames = new ArrayList<String>();
        var reader = new FrameReader((type, id, payload) ->
                frames.add(type + " " + id + " " + HexFormat.of().formatHex(payload)));
        try {
            for (int at = 0; at < input.length; at += Math.min(atOnce, input.length)) {
                reader.read(ByteBuffer.wrap(input, at, Math.min(atOnce, input.length - at)));
            }
        } catch (ProtocolException e) {
            frames.add(e.getMessage());
        }
        return frames;
    }

    /** Echoes. The port decides how it ends a connection, so that the fuzzer reaches each way. */
    private static final class Checker implements GuestNetwork.Handler {
        final CompletableFuture<Void> closed = new CompletableFuture<>();
        final List<CompletableFuture<Void>> writes = new ArrayList<>();
        final AtomicInteger untold = new AtomicInteger();

        @Override
        public void onQuery(byte[] query, Consumer<byte[]> answer) {
            assertThat(closed).isNotDone();
            assertThat(query.length).isBetween(1, Frame.MAX_DATAGRAM);
            answer.accept(query);
        }

        @Override
        public void onConnection(GuestConnection connection) {
            assertThat(closed).isNotDone();
            assertThat(connection.address().isLoopbackAddress()).isTrue();
            untold.incrementAndGet();
            connection.start(new GuestConnection.Listener() {
                private boolean inputEnded;
                private boolean ended;

                @Override
                public void onData(byte[] bytes) {
                    assertThat(inputEnded || ended).isFalse();
                    var done = new CompletableFuture<Void>();
                    writes.add(done);
                    connection.write(ByteBuffer.wrap(bytes), () -> done.complete(null));
                    connection.consumed(bytes.length);
                }

                @Override
                public void onInputEnd() {
                    assertThat(inputEnded || ended).isFalse();
                    inputEnded = true;
                    switch (connection.port() % 3) {
                        case 0 -> connection.shutdownOutput();
                        case 1 -> end(connection::reset);
                        default -> end(connection::close);
                    }
                }

                @Override
                public void onReset() {
                    end(connection::close);
                }

                // A second end makes the count negative.
                private void end(Runnable how) {
                    ended = true;
                    untold.decrementAndGet();
                    how.run();
                }
            });
        }

        @Override
        public void onClosed() {
            closed.complete(null);
        }
    }
}
