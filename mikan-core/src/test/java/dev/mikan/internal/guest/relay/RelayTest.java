package dev.mikan.internal.guest.relay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.internal.guest.relay.RecordingHandler.Peer;
import dev.mikan.internal.guest.relay.RecordingHandler.Query;
import dev.mikan.internal.guest.relay.TestNetwork.Guest;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The relay with the real helper, and real programs at its other end. */
class RelayTest {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    /** More than the window and the kernel's buffers hold together. */
    private static final int MUCH = 16 << 20;

    private final RecordingHandler handler = new RecordingHandler();
    private final List<AutoCloseable> opened = new ArrayList<>();
    private TestNetwork network;
    private Relay relay;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        network = new TestNetwork(directory);
        opened.add(network);
        relay = open(handler);
    }

    private Relay open(RecordingHandler with) throws IOException {
        Relay started = Relay.open(network.connector(), unused -> with, TIMEOUT);
        opened.add(started);
        return started;
    }

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : opened) {
            each.close();
        }
    }

    @Test
    void aProgramThatHasEndedItsOutputStillGetsTheAnswer() throws Exception {
        Guest guest = network.python("s = connect(80); s.send(b'question'); s.shutdown(1); print(read_all(s))");
        Peer peer = handler.nextPeer();
        peer.inputEnded.get();
        assertThat(peer.connection.address()).isEqualTo(GuestNetwork.WEB_ADDRESS);
        assertThat(peer.connection.port()).isEqualTo(80);
        assertThat(peer.received()).asString(UTF_8).isEqualTo("question");

        peer.write(bytes("answer")).get();
        peer.connection.close();
        assertThat(guest.line()).isEqualTo("b'answer'");
        eventually(() -> relay.connections() == 0);
        assertThat(peer.reset).isNotDone();
    }

    @Test
    void aProgramThatHasReadTheEndCanStillSend() throws Exception {
        Guest guest = network.python("s = connect(); print(read_all(s)); s.sendall(bytes(3 << 20)); s.close()");
        Peer peer = handler.nextPeer().consume();
        var unused = peer.write(bytes("greeting"));
        peer.connection.shutdownOutput();
        assertThat(guest.line()).isEqualTo("b'greeting'");
        peer.inputEnded.get();
        assertThat(peer.size()).isEqualTo(3 << 20);
        assertThat(peer.reset).isNotDone();
    }

    @Test
    void muchDataArrivesWholeInBothDirectionsAtOnce() throws Exception {
        Guest guest = network.python("""
                s, data = connect(), os.urandom(16 << 20)
                threading.Thread(target=lambda: (s.sendall(data), s.shutdown(1))).start()
                print(read_all(s) == data)
                """);
        handler.nextPeer().echo();
        assertThat(guest.line()).isEqualTo("True");
    }

    @Test
    void aResetArrivesAsAResetInEachDirection() throws Exception {
        Guest guest = network.python("""
                print(connect_and_read())
                s = connect()
                s.recv(1)
                s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))
                s.close()
                """);
        Peer first = handler.nextPeer();
        first.write(bytes("half of it")).get();
        first.connection.reset();
        assertThat(guest.line()).isEqualTo("reset");

        Peer second = handler.nextPeer();
        CompletableFuture<Void> neverRead = second.write(new byte[MUCH]);
        second.reset.get();
        neverRead.get();
        assertThat(second.inputEnded).isNotDone();
        assertThat(first.reset).isNotDone();
        eventually(() -> relay.connections() == 0);
    }

    @Test
    void aProgramThatDoesNotReadHoldsUpNoOtherAndLosesNothing() throws Exception {
        Guest guest = network.python("""
                stalled = connect()
                stalled.recv(1, socket.MSG_PEEK)
                print(connect_and_read())
                input()
                print(hashlib.sha256(read_all(stalled)).hexdigest())
                """);
        var data = new byte[MUCH];
        new Random(1).nextBytes(data);
        Peer stalled = handler.nextPeer();
        CompletableFuture<Void> sent = stalled.write(data);
        stalled.connection.close();

        Peer live = handler.nextPeer();
        live.write(data).get();
        live.connection.close();
        assertThat(guest.line()).isEqualTo("end after " + MUCH);
        assertThat(relay.ping(TIMEOUT)).isTrue();
        assertThat(sent).isNotDone();

        guest.proceed();
        assertThat(guest.line())
                .isEqualTo(HexFormat.of()
                        .formatHex(MessageDigest.getInstance("SHA-256").digest(data)));
    }

    @Test
    void aClosedConnectionIsDeliveredWholeToAProgramThatKeepsSending() throws Exception {
        Guest guest = network.python("""
                s, size = connect(), 0
                s.sendall(bytes(16 << 20))
                while part := s.recv(4096):
                    size += len(part)
                    try: s.send(b'more')
                    except OSError: pass
                print(size)
                """);
        Peer peer = handler.nextPeer();
        var unused = peer.write(new byte[MUCH]);
        peer.connection.close();
        assertThat(guest.line()).isEqualTo(String.valueOf(MUCH));
    }

    @Test
    void uploadsThatAreNotConsumedTakeBoundedMemoryAndStopNoOther() throws Exception {
        Guest guest = network.python("""
                stalled = [connect() for _ in range(200)]
                for s in stalled:
                    s.setblocking(False)
                    s.send(bytes(100000))
                s = connect()
                s.sendall(bytes(1 << 20))
                s.shutdown(1)
                print(ending(s))
                input()
                """);
        var stalled = new ArrayList<Peer>();
        while (stalled.size() < 200) {
            stalled.add(handler.nextPeer());
        }
        handler.nextPeer().echo();
        assertThat(guest.line()).isEqualTo("end after " + (1 << 20));
        assertThat(stalled).allMatch(peer -> peer.size() > 0);
        assertThat(stalled.stream().mapToInt(Peer::size).sum()).isLessThan(3 << 20);
    }

    @Test
    void connectionsBeyondTheLimitWaitForTheirTurn() throws Exception {
        Guest guest = network.python("""
                sockets = [connect() for _ in range(600)]
                for n, s in enumerate(sockets): s.send(b'%d' % n); s.shutdown(1)
                print('connected')
                print(all(read_all(s) == b'%d' % n for n, s in enumerate(sockets)))
                """);
        assertThat(guest.line()).isEqualTo("connected");
        eventually(() -> handler.peers.size() >= GuestNetwork.MAX_CONNECTIONS);
        assertThat(relay.ping(TIMEOUT)).isTrue();
        assertThat(relay.connections()).isEqualTo(GuestNetwork.MAX_CONNECTIONS);
        for (int i = 0; i < 600; i++) {
            handler.nextPeer().echo();
        }
        assertThat(guest.line()).isEqualTo("True");
    }

    @Test
    void eachAnswerGoesToWhoAsked() throws Exception {
        Guest guest =
                network.python("ask(bytes(5000)); a, b = ask(b'first'), ask(b'second'); print(a.recv(99), b.recv(99))");
        Query first = handler.nextQuery();
        Query second = handler.nextQuery();
        second.answer().accept(bytes(second.text() + "!"));
        first.answer().accept(bytes(first.text() + "?"));
        assertThat(guest.line()).isEqualTo("b'first?' b'second!'");
    }

    @Test
    void itListensAtMoreAddressesUpToALimit() throws Exception {
        Guest guest = network.python("""
                taken = socket.create_server(('127.9.9.9', 81))
                print('bound')
                input()
                taken.close()
                print('free')
                input()
                connect(81, '127.9.9.9').recv(1)
                """);
        var address = (Inet4Address) InetAddress.getByName("127.9.9.9");
        assertThat(guest.line()).isEqualTo("bound");
        assertThat(relay.listen(address, 81).get()).isFalse();
        guest.proceed();
        assertThat(guest.line()).isEqualTo("free");
        for (int i = 0; i < Relay.MAX_LISTENERS; i++) {
            assertThat(relay.listen(address, 81 + i).get()).isTrue();
        }
        assertThat(relay.listen(address, 50000).get()).isFalse();
        assertThat(relay.listen(address, 81).get()).isTrue();

        guest.proceed();
        Peer peer = handler.nextPeer();
        assertThat(peer.connection.address()).isEqualTo(address);
        assertThat(peer.connection.port()).isEqualTo(81);
    }

    @Test
    void aSecondHelperTakesOverWhileTheFirstFinishesItsWork() throws Exception {
        Guest guest = network.python("""
                old, query = connect(), ask(b'early')
                input()
                print(query.recv(99))
                new = [(connect(), ask(b'late')) for _ in range(20)]
                print(ending(old))
                input()
                """);
        Peer old = handler.nextPeer();
        Query early = handler.nextQuery();
        var next = new RecordingHandler();
        open(next);
        relay.stopListening(TIMEOUT);
        assertThat(relay.connections()).isEqualTo(1);

        early.answer().accept(bytes("answered"));
        guest.proceed();
        assertThat(guest.line()).isEqualTo("b'answered'");
        eventually(() -> next.peers.size() == 20 && next.queries.size() == 20);
        var unused = old.write(new byte[MUCH]);
        old.connection.close();
        eventually(() -> relay.connections() == 0);
        relay.close();
        assertThat(guest.line()).isEqualTo("end after " + MUCH);
    }

    @Test
    void closingEndsTheHelperAndResetsItsConnections() throws Exception {
        Guest guest = network.python("print(connect_and_read())");
        Peer peer = handler.nextPeer();
        ProcessHandle helper = ProcessHandle.of(relay.pid()).orElseThrow();
        relay.close();
        handler.closed.get();
        assertThat(peer.reset).isDone();
        assertThat(guest.line()).isEqualTo("reset");
        helper.onExit().get();
        assertThat(relay.ping(TIMEOUT)).isFalse();
    }

    @Test
    void theHelperOutlivesStraySignalsAndItsDeathResetsBothSides() throws Exception {
        Guest guest = network.python("print(connect_and_read())");
        Peer peer = handler.nextPeer();
        for (String signal : List.of("PIPE", "HUP", "INT", "QUIT", "USR1", "TSTP")) {
            signal(signal);
        }
        assertThat(relay.ping(TIMEOUT)).isTrue();

        signal("STOP");
        assertThat(relay.ping(Duration.ofMillis(50))).isFalse();
        signal("KILL");
        handler.closed.get();
        assertThat(peer.reset).isDone();
        assertThat(relay.isOpen()).isFalse();
        assertThat(guest.line()).isEqualTo("reset");
    }

    @Test
    void aHelperThatCannotListenSaysWhy() throws Exception {
        relay.stopListening(TIMEOUT);
        Guest guest = network.python("s = socket.create_server(('0.0.0.0', 443)); print('bound'); input()");
        assertThat(guest.line()).isEqualTo("bound");
        var refused = new RecordingHandler();
        assertThatIOException()
                .isThrownBy(() -> open(refused))
                .withMessage("the helper did not start: cannot listen on 127.77.0.1:443: another program has the port");
        refused.closed.get();
    }

    private void signal(String name) {
        Program.run(List.of("sh", "-c", "kill -" + name + " " + relay.pid()), Map.of())
                .orThrow();
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    static void eventually(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .until(condition);
    }
}
