package dev.mikan.app.http;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;

/** A server on loopback whose bytes a test writes itself. In the mode {@code host}, it is a sandbox's server. */
final class FakeApp implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());

    FakeApp() throws IOException {
        listener.setSoTimeout(RawHttp.PATIENCE_MILLIS);
    }

    int port() {
        return listener.getLocalPort();
    }

    RawHttp accept() throws IOException {
        return new RawHttp(listener.accept());
    }

    /** Takes one request with no body, answers it, and returns its head. */
    String answer(String response) throws IOException {
        try (RawHttp peer = accept()) {
            String head = peer.readHead();
            peer.send(response);
            return head;
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
