package dev.mikan.gateway.contract;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** A host of the tests that speaks a protocol of its own, on a loopback port. */
final class TcpServer implements AutoCloseable {
    /** The port that the sandbox connects to. */
    static final int PORT = 5432;

    /** Runs on a thread of its own. The connection is closed when it returns. */
    interface Handler {
        void handle(Socket socket) throws IOException;
    }

    final String name;

    private final ServerSocket listener = new ServerSocket(0, 1024, InetAddress.getLoopbackAddress());
    private final AtomicInteger open = new AtomicInteger();
    private final AtomicInteger accepted = new AtomicInteger();

    TcpServer(String name, Executor threads, Handler handler) throws IOException {
        this.name = name;
        threads.execute(() -> {
            try {
                while (true) {
                    Socket socket = listener.accept();
                    accepted.incrementAndGet();
                    threads.execute(() -> serve(socket, handler));
                }
            } catch (IOException closed) {
                // The tests are over.
            }
        });
    }

    private void serve(Socket socket, Handler handler) {
        open.incrementAndGet();
        try (socket) {
            handler.handle(socket);
        } catch (IOException reset) {
            // Some cases cut the connection on purpose, and the others see it in the client.
        } finally {
            open.decrementAndGet();
        }
    }

    /** The rule that allows it. */
    String rule() {
        return name + ":" + PORT;
    }

    int realPort() {
        return listener.getLocalPort();
    }

    /** How many it has ever accepted. */
    int connections() {
        return accepted.get();
    }

    int openConnections() {
        return open.get();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
