package dev.mikan.internal.guest.relay;

import static dev.mikan.internal.guest.relay.FakeHelper.NOTHING;
import static dev.mikan.internal.guest.relay.FakeHelper.WEB;
import static dev.mikan.internal.guest.relay.FakeHelper.number;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.mikan.Output;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.guest.relay.RecordingHandler.Peer;
import dev.mikan.spi.RelayConnector;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The relay with a helper that does not keep to the protocol. */
class HostileHelperTest {
    private static final byte[] QUERY = Frame.QUERY.encode(0, Arrays.copyOf(WEB, 30));

    private final FakeHelper helper = new FakeHelper();
    private final RecordingHandler handler = new RecordingHandler();
    private Relay relay;
    private Peer first;

    @BeforeEach
    void openAConnection() throws Exception {
        relay = helper.start(handler);
        helper.send(Frame.OPEN.encode(0, WEB));
        first = handler.nextPeer();
    }

    @AfterEach
    void close() {
        relay.close();
    }

    static Stream<Arguments> badFrames() {
        return Stream.of(
                argumentSet("an unknown type", new byte[] {0, 99, 0, 0, 0, 0, 0, 0}),
                argumentSet("one of mikan's", Frame.PING.encode(0, NOTHING)),
                argumentSet("a second greeting", Frame.READY.encode(Frame.VERSION, number(42))),
                argumentSet("a huge length", header(Frame.DATA, Integer.MAX_VALUE)),
                argumentSet("a negative length", header(Frame.DATA, -1)),
                argumentSet("empty data", header(Frame.DATA, 0)),
                argumentSet("a long query", header(Frame.QUERY, 2000)),
                argumentSet("an id in use", Frame.OPEN.encode(0, WEB)),
                argumentSet("an id beyond the limit", Frame.OPEN.encode(GuestNetwork.MAX_CONNECTIONS, WEB)),
                argumentSet("another network's address", Frame.OPEN.encode(1, new byte[] {(byte) 192, 0, 2, 1, 0, 80})),
                argumentSet("data for no connection", Frame.DATA.encode(1, new byte[1])),
                argumentSet("credit for nothing", Frame.CREDIT.encode(0, number(1))),
                argumentSet("negative credit", Frame.CREDIT.encode(0, number(-1))),
                argumentSet("an early release", Frame.RELEASED.encode(0, NOTHING)),
                argumentSet("a reply to nothing", Frame.REPLY.encode(1, NOTHING)));
    }

    private static byte[] header(Frame type, int length) {
        return type.put(ByteBuffer.allocate(Frame.HEADER), 0, length).array();
    }

    @ParameterizedTest
    @MethodSource("badFrames")
    void aBadFrameClosesTheRelayAndResetsItsConnections(byte[] frame) throws Exception {
        helper.send(frame);
        assertThat(relay.isOpen()).isFalse();
        helper.send(QUERY);
        handler.closed.get();
        assertThat(first.reset).isDone();
        assertThat(helper.hungUp).isDone();
        assertThat(handler.queries).isEmpty();
    }

    @Test
    void dataAfterTheEndClosesTheRelay() {
        helper.send(Frame.END.encode(0, NOTHING));
        helper.send(Frame.DATA.encode(0, new byte[1]));
        assertThat(relay.isOpen()).isFalse();
        assertThat(first.size()).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1000, Frame.MAX_DATA})
    void aFloodOnEveryConnectionIsCutOffWithinFourMegabytes(int size) {
        for (int id = 1; id < GuestNetwork.MAX_CONNECTIONS; id++) {
            helper.send(Frame.OPEN.encode(id, WEB));
        }
        long cost = 0;
        for (int n = 0; relay.isOpen(); n++) {
            assertThat(cost).isLessThanOrEqualTo(4 << 20);
            helper.send(Frame.DATA.encode(n % GuestNetwork.MAX_CONNECTIONS, new byte[size]));
            cost += size + Frame.FRAME_COST;
        }
        assertThat(cost).isGreaterThan(2 << 20);
    }

    @Test
    void aHelperThatReadsNothingGetsNoCreditAndBlocksNoCaller() throws Exception {
        CompletableFuture<Void> written = first.consume().write(new byte[2 * Frame.WINDOW]);
        helper.blocked.get();
        assertThat(relay.ping(Duration.ofMillis(10))).isFalse();
        CompletableFuture<Boolean> listening = relay.listen(GuestNetwork.WEB_ADDRESS, 22);
        for (int i = 0; i < 10; i++) {
            helper.send(Frame.DATA.encode(0, new byte[Frame.MAX_DATA]));
        }
        handler.closed.get();
        assertThat(written).isDone();
        assertThat(listening).isCompletedWithValue(false);
    }

    @Test
    void queriesAreDroppedWhileTooManyAnswersAreUnsent() throws Exception {
        var unused = first.write(new byte[1]);
        helper.blocked.get();
        for (int i = 0; i < Relay.MAX_QUERIES; i++) {
            helper.send(QUERY);
            handler.nextQuery().answer().accept(new byte[1]);
        }
        helper.send(QUERY);
        assertThat(handler.queries).isEmpty();

        helper.batches.take();
        helper.batches.take();
        helper.send(QUERY);
        assertThat(handler.queries).hasSize(1);
    }

    @Test
    void aPingGoesAheadOfDataThatWaits() throws Exception {
        var unused = first.write(new byte[Frame.WINDOW]);
        helper.blocked.get();
        assertThat(relay.ping(Duration.ZERO)).isFalse();
        helper.batches.take();
        ByteBuffer next = helper.batches.take();
        byte[] batch = new byte[next.remaining()];
        next.get(batch);
        assertThat(batch).startsWith(Frame.PING.encode(0, NOTHING)).hasSizeGreaterThan(1000);
    }

    @Test
    void whatAHelperSaysInsteadOfStartingBecomesOneBoundedLine() {
        for (Output stream : Output.values()) {
            RelayConnector failing = receiver -> {
                byte[] words = ("exec failed\n\u001b[2J" + "x".repeat(100_000)).getBytes(UTF_8);
                receiver.onBytes(stream, words, 0, words.length);
                receiver.onClosed("it ended");
                return new FakeHelper();
            };
            assertThatIOException()
                    .isThrownBy(() -> Relay.open(failing, network -> new RecordingHandler(), Duration.ofMinutes(1)))
                    .withMessageMatching("the helper did not start: exec failed\\P{Cc}{1,600}");
        }
    }

    @Test
    void aSilentHelperIsGivenUp() {
        var silent = new FakeHelper();
        assertThatIOException()
                .isThrownBy(() -> Relay.open(receiver -> silent, network -> handler, Duration.ofMillis(10)))
                .withMessage("the helper did not start: it did not answer within 10 ms");
        assertThat(silent.hungUp).isDone();
    }
}
