package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.gateway.FakeConnection.Ending;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class TunnelTest extends GatewayFixture {
    @Test
    void aServerMaySpeakFirst() throws Exception {
        var connection = connectTo(internet.serve(socket -> {
            socket.getOutputStream().write("220 ready".getBytes(UTF_8));
            LoopbackServer.ECHO.run(socket);
        }));

        assertThat(connection.readText(9)).isEqualTo("220 ready");
        assertEchoes(connection);
        assertThat(sandbox.connections).containsExactly("db.example.test:5432");
    }

    @Test
    void aGuestThatHasEndedItsOutputStillGetsTheAnswer() throws Exception {
        var server = internet.serve(socket -> socket.getOutputStream()
                .write(("got " + socket.getInputStream().readAllBytes().length).getBytes(UTF_8)));
        var connection = connectTo(server).send("12345").endInput();

        assertThat(connection.readToEnd()).isEqualTo("got 5");
        assertThat(connection.awaitEnding()).isEqualTo(Ending.CLOSED);
    }

    @Test
    void aServerThatHasEndedItsOutputStillGetsAllOfAnUpload() throws Exception {
        var received = new CompletableFuture<Long>();
        var connection = connectTo(internet.serve(socket -> {
            socket.shutdownOutput();
            received.complete(socket.getInputStream().transferTo(OutputStream.nullOutputStream()));
        }));

        assertThat(connection.readToEnd()).isEmpty();
        connection.send(new byte[8 << 20]).endInput();

        assertThat(received.get()).isEqualTo(8 << 20);
        assertThat(connection.awaitEnding()).isEqualTo(Ending.CLOSED);
    }

    @Test
    void manyMegabytesPassBothWaysUnchanged() throws Exception {
        byte[] bytes = new byte[12 << 20];
        new Random(1).nextBytes(bytes);
        var connection = connectTo(internet.serve(LoopbackServer.ECHO));
        Thread.ofPlatform().daemon().start(() -> connection.send(bytes).endInput());

        assertThat(Arrays.mismatch(connection.read(Integer.MAX_VALUE), bytes)).isEqualTo(-1);
    }

    @Test
    void singleBytesKeepTheirOrder() throws Exception {
        var connection = connectTo(internet.serve(LoopbackServer.ECHO));
        byte[] bytes = new byte[5000];
        new Random(2).nextBytes(bytes);
        for (byte one : bytes) {
            connection.send(new byte[] {one});
        }

        assertThat(connection.read(bytes.length)).isEqualTo(bytes);
    }

    @Test
    void aGuestThatDoesNotReadStallsOnlyItsOwnDownload() throws Exception {
        sandbox.host("a.example.test", internet.serve(LoopbackServer.ECHO));
        var stalled = connectTo(internet.serve(LoopbackServer.ENDLESS));
        sandbox.allow("db.example.test:5432", "a.example.test");
        until(() -> stalled.unread() >= SandboxMemory.LARGE_PIECE);

        var other = assertPassesTls(sandbox, "a.example.test");
        for (int i = 0; i < 200; i++) {
            assertEchoes(other);
        }

        assertThat(stalled.unread()).isLessThanOrEqualTo(3L * SandboxMemory.LARGE_PIECE);
        assertThat(stalled.read(4 << 20)).hasSize(4 << 20);
    }

    @Test
    void aServerThatDoesNotReadStallsTheUpload() throws Exception {
        var mayRead = new CountDownLatch(1);
        var received = new CompletableFuture<Long>();
        var connection = connectTo(internet.serve(socket -> {
            mayRead.await();
            received.complete(socket.getInputStream().transferTo(OutputStream.nullOutputStream()));
        }));
        int megabytes = 64;
        Thread.ofPlatform().daemon().start(() -> {
            byte[] block = new byte[1 << 20];
            for (int i = 0; i < megabytes; i++) {
                connection.send(block);
            }
            connection.endInput();
        });
        // Each read of the policy is half a second.
        int reads = sandbox.policyReads.get();
        until(() -> connection.consumedBytes() > 0 && sandbox.policyReads.get() > reads + 2);

        assertThat(connection.consumedBytes())
                .as("what the kernel's buffers hold")
                .isLessThan(32 << 20);
        mayRead.countDown();
        assertThat(received.get()).isEqualTo((long) megabytes << 20);
    }

    @Test
    void aServersResetReachesTheGuestAsAResetAfterItsLastWords() throws Exception {
        var connection = connectTo(internet.serve(socket -> {
            assertThat(socket.getInputStream().read()).isEqualTo('x');
            socket.getOutputStream().write("too large".getBytes(UTF_8));
            socket.setSoLinger(true, 0);
        }));

        assertThat(connection.send("x").readText(9)).isEqualTo("too large");
        assertThatThrownBy(connection::readToEnd).hasMessage("reset");
    }

    @Test
    void aResetInTheMiddleOfAnUploadReachesAGuestThatDoesNotRead() throws Exception {
        var connection = connectTo(internet.serve(socket -> {
            socket.getOutputStream().write("unread".getBytes(UTF_8));
            socket.getInputStream().readNBytes(100_000);
            socket.setSoLinger(true, 0);
        }));

        connection.send(new byte[32 << 20]);

        assertThat(connection.awaitEnding()).isEqualTo(Ending.RESET);
    }

    @Test
    void aGuestsResetReachesTheServerAsAReset() throws Exception {
        var server = internet.serve(LoopbackServer.ECHO);

        assertEchoes(connectTo(server)).resetByProgram();

        assertThat(server.nextEnding()).containsIgnoringCase("reset");
    }

    @Test
    void theEndOfTheHelperResetsItsConnections() throws Exception {
        var server = internet.serve(LoopbackServer.ECHO);
        assertEchoes(connectTo(server));

        sandbox.stop();

        assertThat(server.nextEnding()).containsIgnoringCase("reset");
    }

    @Test
    void aClosedGatewayResetsOldAndNewConnections() throws Exception {
        var server = internet.serve(LoopbackServer.ECHO);
        var connection = assertEchoes(connectTo(server));

        gateway.close();

        assertThat(connection.awaitEnding()).isEqualTo(Ending.RESET);
        assertThat(connectTo(server).awaitEnding()).isEqualTo(Ending.RESET);
        assertThat(new FakeSandbox().start(gateway).connectToWeb().awaitEnding())
                .isEqualTo(Ending.RESET);
    }
}
