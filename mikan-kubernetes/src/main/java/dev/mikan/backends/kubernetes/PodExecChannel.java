package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.UnaryOperator;

/**
 * One shell's WebSocket. Each message starts with the number of its stream.
 *
 * <p>fabric8's own exec queues without bound. Here one message at most is under way in each direction, so a slow
 * reader on either side slows the writer, and memory stays flat.
 *
 * <p>Proxies and load balancers cut a stream that is idle. fabric8 can send no ping, so the heartbeat is a message with no
 * content on the stream of stdout, which the cluster ignores.
 */
final class PodExecChannel implements WebSocket.Listener, ShellConnector.Channel {
    static final String PROTOCOL = "v4.channel.k8s.io";

    private static final byte STDIN = 0;
    private static final byte STDOUT = 1;
    private static final byte STDERR = 2;
    private static final byte STATUS = 3;
    private static final int MESSAGE_BYTES = 64 << 10;
    private static final long MAX_PAUSE_NANOS = Duration.ofMillis(10).toNanos();
    private static final Executor HEARTBEAT =
            CompletableFuture.delayedExecutor(4, TimeUnit.SECONDS, Thread::startVirtualThread);

    /** A receiver may block, and must not do so on a thread that serves the HTTP client's other connections. */
    private static final ExecutorService DELIVERY = Executors.newThreadPerTaskExecutor(
            Thread.ofVirtual().name("mikan-exec").factory());

    private final ShellConnector.Receiver receiver;
    private final UnaryOperator<String> statusMessage;
    private final CompletableFuture<WebSocket> socket = new CompletableFuture<>();
    private CompletableFuture<Void> delivered = CompletableFuture.completedFuture(null);
    private final ReentrantLock sending = new ReentrantLock();
    private volatile boolean closed;

    PodExecChannel(ShellConnector.Receiver receiver, UnaryOperator<String> statusMessage) {
        this.receiver = receiver;
        this.statusMessage = statusMessage;
    }

    @Override
    public void onOpen(WebSocket opened) {
        if (socket.complete(opened)) {
            HEARTBEAT.execute(this::beat);
        }
    }

    private void beat() {
        if (closed) {
            return;
        }
        HEARTBEAT.execute(this::beat);
        // If something else is being sent, that does as well.
        if (sending.tryLock()) {
            try {
                if (socket.join().queueSize() == 0) {
                    var unused = socket.join().send(ByteBuffer.wrap(new byte[] {STDOUT}));
                }
            } finally {
                sending.unlock();
            }
        }
    }

    @Override
    public void onMessage(WebSocket from, ByteBuffer message) {
        int stream = message.hasRemaining() ? message.get() : -1;
        var bytes = new byte[message.remaining()];
        message.get(bytes);
        deliverInOrder(() -> {
            try {
                if (bytes.length > 0 && stream == STATUS) {
                    end(Text.line(statusMessage.apply(new String(bytes, UTF_8))));
                } else if (bytes.length > 0 && (stream == STDOUT || stream == STDERR)) {
                    receiver.onBytes(stream == STDOUT ? Output.STDOUT : Output.STDERR, bytes, 0, bytes.length);
                }
            } catch (RuntimeException e) {
                end("mikan could not take the output (" + Text.reason(e) + ")");
            } finally {
                from.request();
            }
        });
    }

    @Override
    public void onClose(WebSocket from, int code, String reason) {
        deliverInOrder(() -> end("the connection to the pod closed"));
    }

    @Override
    public void onError(WebSocket from, Throwable error) {
        deliverInOrder(() -> end("the connection to the pod broke: " + Cluster.rootReason(error)));
    }

    private synchronized void deliverInOrder(Runnable step) {
        delivered = delivered.exceptionally(failure -> null).thenRunAsync(step, DELIVERY);
    }

    private void end(String reason) {
        close();
        receiver.onClosed(reason);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        sending.lock();
        try {
            send(bytes, offset, length);
        } finally {
            sending.unlock();
        }
    }

    private void send(byte[] bytes, int offset, int length) throws IOException {
        WebSocket out = socket.join();
        for (int done = 0; done < length; done += MESSAGE_BYTES) {
            // The client refuses a send while another is pending, and only queueSize shows when that has finished.
            for (long pause = 20_000; out.queueSize() > 0 && !closed; pause = Math.min(2 * pause, MAX_PAUSE_NANOS)) {
                LockSupport.parkNanos(pause);
            }
            int count = Math.min(MESSAGE_BYTES, length - done);
            if (closed
                    || !out.send(ByteBuffer.allocate(1 + count)
                            .put(STDIN)
                            .put(bytes, offset + done, count)
                            .flip())) {
                throw new IOException("the connection to the pod is closed");
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        var unused = socket.thenAccept(open -> open.sendClose(1000, ""));
    }
}
