package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;

/** A socket that gives canned replies, for engines that cannot be had here: newer, older and broken ones. */
final class StandInEngine implements AutoCloseable {
    final List<String> calls = new CopyOnWriteArrayList<>();

    private final ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);

    /** {@code replies} turns a request's method and target into a whole HTTP reply. */
    StandInEngine(Path socket, UnaryOperator<String> replies) throws IOException {
        Files.createDirectories(socket.getParent());
        server.bind(UnixDomainSocketAddress.of(socket));
        Thread.startVirtualThread(() -> {
            while (server.isOpen()) {
                try (SocketChannel client = server.accept()) {
                    var request = ByteBuffer.allocate(8192);
                    client.read(request);
                    String call = new String(request.array(), UTF_8).split(" HTTP/", 2)[0];
                    calls.add(call);
                    client.write(ByteBuffer.wrap(replies.apply(call).getBytes(UTF_8)));
                } catch (IOException gone) {
                    // The client hung up, or the test is over.
                }
            }
        });
    }

    static String reply(String apiVersion, String body) {
        return "HTTP/1.1 200 OK\r\nApi-Version: " + apiVersion + "\r\n\r\n" + body;
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
