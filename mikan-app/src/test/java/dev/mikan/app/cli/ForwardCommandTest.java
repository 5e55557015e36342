package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.MikanProcess.Running;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** {@code mikan forward}. In {@code host}, the test itself is the server in the sandbox. */
class ForwardCommandTest extends WithMikan {
    private static final int TIMEOUT_MILLIS = 60_000;

    @Test
    void itCarriesHalfClosesAndResetsPastAStalledConnectionUntilCtrlC() throws Exception {
        try (ServerSocket server = listen();
                Running forward = mikan.start("forward", "demo", server.getLocalPort() + ":0")) {
            int port = awaitPort(forward);
            try (Socket stalled = connect(port);
                    Socket flooding = accept(server)) {
                // More than all the buffers on its way hold.
                var flood = new FutureTask<>(() -> send(flooding, "x".repeat(30_000_000)));
                Thread.startVirtualThread(flood);
                assertThat(stalled.getInputStream().read()).isEqualTo('x');

                eitherSideCanEndFirstAndStillGetAnAnswer(port, server);
                aResetOfEitherSideReachesTheOther(port, server);

                assertThat(stalled.getInputStream().transferTo(OutputStream.nullOutputStream()))
                        .isEqualTo(flood.get() - 1);
            }
            try (Socket client = connect(port);
                    Socket served = accept(server)) {
                served.getOutputStream().write('x');
                assertThat(client.getInputStream().read()).isEqualTo('x');
                forward.signal("INT");
                Program ended = forward.finish();

                assertThat(ended.exitCode()).isZero();
                assertThat(ended.stderr()).hasLineCount(1);
                assertReset(client);
                assertReset(served);
            }
        }
    }

    private static void eitherSideCanEndFirstAndStillGetAnAnswer(int port, ServerSocket server) throws IOException {
        for (boolean clientFirst : new boolean[] {true, false}) {
            try (Socket client = connect(port);
                    Socket served = accept(server)) {
                Socket first = clientFirst ? client : served;
                Socket second = clientFirst ? served : client;
                send(first, "question");
                assertThat(receive(second)).isEqualTo("question");
                send(second, "answer");
                assertThat(receive(first)).isEqualTo("answer");
            }
        }
    }

    private static void aResetOfEitherSideReachesTheOther(int port, ServerSocket server) throws IOException {
        for (boolean byClient : new boolean[] {true, false}) {
            try (Socket client = connect(port);
                    Socket served = accept(server)) {
                served.getOutputStream().write('x');
                assertThat(client.getInputStream().read()).isEqualTo('x');
                ForwardedConnection.reset(byClient ? client : served);
                assertReset(byClient ? served : client);
            }
        }
    }

    @Test
    void inAContainerItTakesTheSamePortAndGoesOnUntilSomethingListens() throws IOException {
        DockerRig engine = DockerRig.docker();
        String id = "forward" + Hex.random(4);
        String container = "mikan-sandbox-" + id;
        int port;
        try (ServerSocket free = listen()) {
            port = free.getLocalPort();
        }
        mikan.env(engine.environment());

        try (Running forward = mikan.start(
                "forward", "--sandbox=image:" + engine.busybox(), "--conversation=" + id, "demo", "" + port)) {
            assertThat(awaitPort(forward)).isEqualTo(port);
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> fetch(port)).isInstanceOf(SocketException.class);
            }

            // httpd listens before it goes to the background.
            engine.cli("exec", container, "sh", "-c", "echo page >/tmp/a; httpd -p 127.0.0.1:" + port + " -h /tmp");
            assertThat(fetch(port)).endsWith("\r\n\r\npage\n");

            forward.signal("TERM");
            Program ended = forward.finish();
            assertThat(ended.exitCode()).isZero();
            assertThat(ended.stderr().lines().skip(1))
                    .singleElement()
                    .asString()
                    .contains("listens", "" + port);
        } finally {
            engine.tryCli("rm", "--force", container);
            engine.tryCli("network", "rm", "mikan-sandbox-net-" + id);
        }
    }

    @Test
    void onTheHostsNetworkAPortIsNotForwardedToItself() throws IOException {
        int port;
        try (ServerSocket free = listen()) {
            port = free.getLocalPort();
        }

        Program refused = mikan.run("forward", "demo", "" + port);

        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.stderr()).contains("already at localhost:" + port).hasLineCount(1);
    }

    @Test
    void aLocalPortThatIsTakenIsNamedWithTheFix() throws IOException {
        try (ServerSocket taken = listen()) {
            Program refused = mikan.run("forward", "demo", "3000:" + taken.getLocalPort());

            assertThat(refused.exitCode()).isEqualTo(1);
            assertThat(refused.stderr())
                    .contains("127.0.0.1:" + taken.getLocalPort(), "in use", "3000:0")
                    .hasLineCount(1);
        }
    }

    private static int awaitPort(Running forward) {
        return Integer.parseInt(
                forward.awaitOutput("Listening on 127\\.0\\.0\\.1:(\\d+) ").group(1));
    }

    private static ServerSocket listen() throws IOException {
        var server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        server.setSoTimeout(TIMEOUT_MILLIS);
        return server;
    }

    private static Socket accept(ServerSocket server) throws IOException {
        Socket socket = server.accept();
        socket.setSoTimeout(TIMEOUT_MILLIS);
        return socket;
    }

    private static Socket connect(int port) throws IOException {
        var socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout(TIMEOUT_MILLIS);
        return socket;
    }

    private static String fetch(int port) throws IOException {
        try (Socket client = connect(port)) {
            client.getOutputStream().write("GET /a HTTP/1.0\r\n\r\n".getBytes(UTF_8));
            return receive(client);
        }
    }

    /** Sends the text and ends this direction. Returns the text's length. */
    private static int send(Socket socket, String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(UTF_8));
        socket.shutdownOutput();
        return text.length();
    }

    private static String receive(Socket socket) throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }

    private static void assertReset(Socket socket) {
        assertThatThrownBy(() -> receive(socket))
                .isInstanceOf(SocketException.class)
                .hasMessageContaining("reset");
    }
}
