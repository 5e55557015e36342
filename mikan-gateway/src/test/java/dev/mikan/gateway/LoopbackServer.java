package dev.mikan.gateway;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Runs a script for each connection, and tells how each ended. */
final class LoopbackServer {
    interface Script {
        void run(Socket socket) throws Exception;
    }

    static final Script ECHO = socket -> socket.getInputStream().transferTo(socket.getOutputStream());

    /** Sends until the connection breaks. */
    static final Script ENDLESS = socket -> {
        socket.setSendBufferSize(16 * 1024);
        byte[] block = new byte[8 * 1024];
        while (true) {
            socket.getOutputStream().write(block);
        }
    };

    private final ServerSocket listener = new ServerSocket(0, 1024, FakeSandbox.address("127.0.0.1"));
    private final BlockingQueue<String> endings = new LinkedBlockingQueue<>();

    LoopbackServer(Script script) throws IOException {
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Socket socket = listener.accept();
                    Thread.startVirtualThread(() -> run(script, socket));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    private void run(Script script, Socket socket) {
        try (socket) {
            script.run(socket);
            endings.add("done");
        } catch (Exception e) {
            endings.add(String.valueOf(e.getMessage()));
        }
    }

    /** "done", or the message of what the script threw. */
    String nextEnding() throws InterruptedException {
        return endings.poll(60, TimeUnit.SECONDS);
    }

    InetSocketAddress address() {
        return (InetSocketAddress) listener.getLocalSocketAddress();
    }

    int port() {
        return listener.getLocalPort();
    }

    void close() throws IOException {
        listener.close();
    }
}
