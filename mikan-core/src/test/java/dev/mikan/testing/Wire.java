package dev.mikan.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** A loopback port that leads to another, over a line that a test can cut or silence. */
public final class Wire implements AutoCloseable {
    private final ServerSocket listener;
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Set<Socket> silenced = ConcurrentHashMap.newKeySet();
    private final AtomicInteger made = new AtomicInteger();
    private final AtomicInteger open = new AtomicInteger();

    public Wire(int target) throws IOException {
        this(InetAddress.getLoopbackAddress(), target);
    }

    public Wire(InetAddress address, int target) throws IOException {
        listener = new ServerSocket(0, 64, address);
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Socket near = listener.accept();
                    var far = new Socket(InetAddress.getLoopbackAddress(), target);
                    sockets.addAll(List.of(near, far));
                    made.incrementAndGet();
                    open.incrementAndGet();
                    Thread.startVirtualThread(() -> carry(far, near));
                    Thread.startVirtualThread(() -> {
                        carry(near, far);
                        open.decrementAndGet();
                    });
                }
            } catch (IOException closed) {
                cut();
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    public int connectionsMade() {
        return made.get();
    }

    public int connectionsOpen() {
        return open.get();
    }

    /** Breaks the connections that are open now. New ones work. */
    public void cut() {
        for (Socket socket : sockets) {
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** Drops all that the open connections carry from now on, as a dead peer would. New ones work. */
    public void silence() {
        silenced.addAll(sockets);
    }

    private void carry(Socket from, Socket to) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[65536];
            for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
                if (!silenced.contains(from)) {
                    to.getOutputStream().write(bytes, 0, count);
                }
            }
        } catch (IOException cutOrClosed) {
            // Both ends are closed by now, which is all that a wire can do about it.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }
}
