package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** A socket in front of the real engine, so that a test can see each call, hold it back or act as it goes out. */
final class EngineRelay implements AutoCloseable {
    /** The first line of each request. mikan makes one a connection. */
    final List<String> calls = new CopyOnWriteArrayList<>();

    /** Runs before a request is passed on. */
    volatile Consumer<String> before = call -> {};

    /** Runs after a request was passed on, while the engine works on it. The reply waits for it. */
    volatile Consumer<String> during = call -> {};

    /** May change a request before it is passed on. Its length must stay the same. */
    volatile UnaryOperator<String> rewrite = request -> request;

    private final ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    private final UnixDomainSocketAddress engine;

    /** Points the installation's environment at the relay. */
    EngineRelay(Installation here) throws IOException {
        Path socket = here.root.resolve("r.sock");
        engine = UnixDomainSocketAddress.of(URI.create(here.rig.host()).getPath());
        server.bind(UnixDomainSocketAddress.of(socket));
        here.environment.put("DOCKER_HOST", "unix://" + socket);
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    SocketChannel client = server.accept();
                    Thread.startVirtualThread(() -> serve(client));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    private void serve(SocketChannel client) {
        try (client;
                SocketChannel upstream = SocketChannel.open(engine)) {
            var first = ByteBuffer.allocate(64 << 10);
            client.read(first);
            String request = new String(first.array(), 0, first.position(), ISO_8859_1);
            String call = request.lines().findFirst().orElse("");
            calls.add(call);
            before.accept(call);
            upstream.write(ByteBuffer.wrap(rewrite.apply(request).getBytes(ISO_8859_1)));
            during.accept(call);
            Thread.startVirtualThread(() -> copy(client, upstream));
            copy(upstream, client);
        } catch (IOException gone) {
            // mikan sees the connection end, as it would without the relay.
        }
    }

    private static void copy(SocketChannel from, SocketChannel to) {
        try (to) {
            Channels.newInputStream(from).transferTo(Channels.newOutputStream(to));
        } catch (IOException gone) {
            // The other direction has ended.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
