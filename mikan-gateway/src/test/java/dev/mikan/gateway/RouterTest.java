package dev.mikan.gateway;

import static dev.mikan.gateway.FakeSandbox.clientHello;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.gateway.FakeConnection.Ending;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RouterTest extends GatewayFixture {
    private LoopbackServer echo;

    @BeforeEach
    void allowOneHost() throws IOException {
        echo = internet.serve(LoopbackServer.ECHO);
        sandbox.allow("a.example.test").host("a.example.test", echo);
    }

    /** The same handshake message, in records of at most this size. */
    private static byte[] inRecords(byte[] hello, int size) {
        var records = new ByteArrayOutputStream();
        for (int at = 5; at < hello.length; at += size) {
            int length = Math.min(size, hello.length - at);
            records.writeBytes(new byte[] {22, 3, 1, (byte) (length >> 8), (byte) length});
            records.write(hello, at, length);
        }
        return records.toByteArray();
    }

    @Test
    void tlsGoesUntouchedToTheHostThatItNames() throws Exception {
        assertEchoes(assertPassesTls(sandbox, "a.example.test"));

        assertThat(sandbox.connections).containsExactly("a.example.test:443");
        assertThat(internet.lookups).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 7, 200})
    void aClientHelloMaySpanRecordsAndArriveInPieces(int recordSize) throws Exception {
        byte[] hello = inRecords(clientHello("a.example.test"), recordSize);
        var connection = sandbox.connectToWeb();
        for (int at = 0; at < hello.length; at += 101) {
            int sent = at;
            until(() -> connection.consumedBytes() == sent);
            connection.send(Arrays.copyOfRange(hello, at, Math.min(hello.length, at + 101)));
        }

        assertThat(connection.read(hello.length)).isEqualTo(hello);
    }

    @Test
    void whatFollowsTheClientHelloAtOnceIsNotLost() throws Exception {
        byte[] hello = clientHello("a.example.test");
        var connection =
                sandbox.connectToWeb().send(hello).send(new byte[40_000]).endInput();

        assertThat(connection.read(Integer.MAX_VALUE)).hasSize(hello.length + 40_000);
    }

    @Test
    void aNameThatIsNotAllowedIsRefusedInTheGuestsOwnSpelling() {
        assertRefused(
                sandbox.connectToWeb().send(clientHello("ToKeN.example.test")), "ToKeN.example.test:443 NOT_ALLOWED");

        sandbox.deny("*.example.test");
        assertRefused(sandbox.connectToWeb().send(clientHello("a.example.test")), "a.example.test:443 DENIED");

        assertThat(internet.lookups).isEmpty();
        assertThat(internet.dialled).isEmpty();
    }

    @Test
    void tlsThatNamesNoHostIsRefused() {
        sandbox.allow("*");
        byte[] hello = clientHello("a.example.test");
        byte[] toAnAddress = new String(hello, ISO_8859_1)
                .replace("a.example.test", "127.100.100.10")
                .getBytes(ISO_8859_1);
        byte[] huge = {22, 3, 1, 0, 4, 1, 1, 0, 0};

        assertRefused(sandbox.connectToWeb().send(clientHello(null)), ":443 NO_NAME");
        assertRefused(sandbox.connectToWeb().send(toAnAddress), ":443 NO_NAME");
        assertRefused(sandbox.connectToWeb().send(huge), ":443 NO_NAME");
        assertRefused(sandbox.connectToWeb().send(Arrays.copyOf(hello, 50)).endInput(), ":443 NO_NAME");
        assertRefused(
                sandbox.connectToWeb().send(new byte[] {22, 3, 1, -1, -1}).send(new byte[30_000]), ":443 NO_NAME");
        assertThat(internet.dialled).isEmpty();
    }

    @Test
    void aConnectionThatSendsNothingIsNoRefusal() {
        assertThat(sandbox.connectToWeb().endInput().awaitEnding()).isEqualTo(Ending.CLOSED);
        assertThat(sandbox.refusals).isEmpty();
    }

    @Test
    void theGuestSeesARefusalOnlyOnceItIsRecorded() throws Exception {
        sandbox.recording = new CompletableFuture<>();
        var refused = sandbox.connectToWeb().send(clientHello("b.example.test"));
        until(() -> !sandbox.refusals.isEmpty());
        assertThat(refused.ending).isNotDone();

        sandbox.recording.completeExceptionally(new IOException("The disk is full"));

        assertThat(refused.awaitEnding()).isEqualTo(Ending.RESET);
    }

    @Test
    void withNoPolicyNothingIsAllowed() {
        sandbox.allow("a.example.test", "a.example.test:22");
        var own = sandbox.lookUp("a.example.test").orElseThrow();
        sandbox.readsToFail.set(Integer.MAX_VALUE);

        assertRefused(sandbox.connectToWeb().send(clientHello("a.example.test")), "a.example.test:443 NO_POLICY");
        assertRefused(sandbox.connect(own, 22), "a.example.test:22 NO_POLICY");
    }

    @Test
    void aNamesOwnAddressCarriesOnlyThePortsOfItsRules() throws Exception {
        sandbox.allow("a.example.test", "a.example.test:22");
        var own = sandbox.lookUp("a.example.test").orElseThrow();

        assertEchoes(sandbox.connect(own, 22));
        assertRefused(sandbox.connect(own, 23), "a.example.test:23 NOT_ALLOWED");
        assertRefused(sandbox.connect(own, 443).send(clientHello("b.example.test")), "b.example.test:443 NOT_ALLOWED");
        assertRefused(sandbox.connect(FakeSandbox.address("127.200.0.1"), 22), ":22 NO_NAME");
    }

    @Test
    void afterAHandOverAnAddressThatAProgramKeptStillWorks() throws Exception {
        sandbox.allow("a.example.test:22");
        var kept = sandbox.lookUp("a.example.test").orElseThrow();

        var next = new FakeSandbox()
                .allow("a.example.test:22")
                .host("a.example.test", echo)
                .start(gateway);

        assertThat(next.listening).containsExactly(kept.getHostAddress() + ":22");
        assertEchoes(next.connect(kept, 22));
    }

    @Test
    void aNamedPortWithASecretIsNotPassedThrough() {
        sandbox.allow("a.example.test:8443").bindSecret("a.example.test:8443");

        assertRefused(sandbox.connect("a.example.test", 8443).send(clientHello(null)), ":8443 NO_NAME");
        assertThat(internet.dialled).isEmpty();
    }

    @Test
    void aSandboxThatOpensTooManyConnectionsLeavesRoomForOthers() throws Exception {
        var held = new ArrayList<FakeConnection>();
        for (int i = 0; i < Router.MAX_CONNECTIONS; i++) {
            held.add(sandbox.connectToWeb());
        }
        assertRefused(sandbox.connectToWeb(), ":443 TOO_MANY");

        var lastFlood = new FakeSandbox();
        for (int floods = 0; floods < 4; floods++) {
            lastFlood = new FakeSandbox().start(gateway);
            for (int i = 0; i < Router.MAX_CONNECTIONS; i++) {
                lastFlood.connectToWeb();
            }
        }
        assertThat(lastFlood.refusals).hasSize(Router.MAX_CONNECTIONS - Router.ASSURED_CONNECTIONS);

        assertPassesTls(
                new FakeSandbox()
                        .allow("a.example.test")
                        .host("a.example.test", echo)
                        .start(gateway),
                "a.example.test");

        held.forEach(FakeConnection::endInput);
        held.forEach(FakeConnection::awaitEnding);
        assertPassesTls(sandbox, "a.example.test");
    }
}
