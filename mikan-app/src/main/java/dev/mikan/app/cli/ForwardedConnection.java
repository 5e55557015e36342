package dev.mikan.app.cli;

import dev.mikan.PortConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.time.Duration;

/**
 * Copies bytes both ways between a local client and a server in the sandbox. When one side ends its output, the other
 * sees that end and can still answer. When one side fails, the other is reset.
 */
final class ForwardedConnection {
    private static final int BUFFER_BYTES = 64 * 1024;

    /** How long the client has to take the answer of a server that has stopped receiving. */
    private static final Duration LAST_ANSWER_TIMEOUT = Duration.ofSeconds(5);

    private final Socket client;
    private final PortConnection server;

    ForwardedConnection(Socket client, PortConnection server) {
        this.client = client;
        this.server = server;
    }

    /** Returns when both directions have ended, with both sides closed. */
    void carry() {
        try {
            client.setTcpNoDelay(true);
            // Until both directions have ended, any close is a reset, also the one by the kernel if mikan is killed.
            client.setSoLinger(true, 0);
            Thread answers = Thread.startVirtualThread(this::copyToClient);
            if (copyToServer()) {
                answers.join();
                client.setSoLinger(false, 0);
                client.close();
                server.close();
            } else {
                // A server may answer before it has read everything, as when it refuses an upload.
                var unused = answers.join(LAST_ANSWER_TIMEOUT);
                reset();
            }
        } catch (IOException | InterruptedException e) {
            reset();
        }
    }

    void reset() {
        server.reset();
        reset(client);
    }

    static void reset(Socket client) {
        try (client) {
            client.setSoLinger(true, 0);
        } catch (IOException alreadyClosed) {
            // There is nobody left to tell.
        }
    }

    /** Returns false if the server stopped receiving, and throws if the client failed. */
    private boolean copyToServer() throws IOException {
        InputStream input = client.getInputStream();
        var buffer = new byte[BUFFER_BYTES];
        while (true) {
            int length = input.read(buffer);
            try {
                if (length < 0) {
                    server.output().close();
                    return true;
                }
                server.output().write(buffer, 0, length);
            } catch (IOException e) {
                return false;
            }
        }
    }

    private void copyToClient() {
        try {
            InputStream input = server.input();
            OutputStream output = client.getOutputStream();
            var buffer = new byte[BUFFER_BYTES];
            for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
                output.write(buffer, 0, length);
            }
            client.shutdownOutput();
        } catch (IOException e) {
            reset();
        }
    }
}
