package dev.mikan.backends.cloudflare;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One {@code sh} behind one WebSocket of {@code GET /shell}. docs/modes/cloudflare.md describes the messages.
 *
 * <p>A Worker buffers whatever it cannot pass on, so both directions use credit: a side sends at most {@link #WINDOW}
 * bytes that the other has not acknowledged. The shell is closed if the bridge sends more, or stops answering
 * heartbeats.
 */
final class BridgeShellChannel implements ShellConnector.Channel, WebSocket.Listener {
    private static final byte STDIN = 0;
    private static final byte STDOUT = 1;
    private static final byte STDERR = 2;
    private static final byte CREDIT = 3;
    private static final int WINDOW = 1 << 20;
    private static final int MAX_DATA_BYTES = 64 << 10;
    private static final Duration HEARTBEAT = Duration.ofSeconds(5);
    private static final int MAX_MISSED_HEARTBEATS = 4;
    private static final byte[] END = {};

    private final ShellConnector.Receiver receiver;
    private final ByteArrayOutputStream partial = new ByteArrayOutputStream();
    private final BlockingQueue<byte[]> arrivals = new LinkedBlockingQueue<>();
    private final AtomicInteger unacknowledged = new AtomicInteger();
    private final Semaphore room = new Semaphore(WINDOW);
    private final AtomicInteger missedHeartbeats = new AtomicInteger();
    private final CompletableFuture<String> ended = new CompletableFuture<>();
    private final CompletableFuture<WebSocket> opened = new CompletableFuture<>();
    /** The last send. A WebSocket takes one at a time, so each is chained to the one before. */
    private CompletableFuture<WebSocket> sending = opened;

    private BridgeShellChannel(ShellConnector.Receiver receiver) {
        this.receiver = receiver;
    }

    static BridgeShellChannel open(BridgeClient bridge, RemoteSandbox sandbox, ShellConnector.Receiver receiver)
            throws IOException {
        var shell = new BridgeShellChannel(receiver);
        shell.opened.complete(bridge.shell(sandbox.name(), shell));
        Thread.ofVirtual().name("mikan-bridge-shell").start(shell::deliver);
        shell.scheduleHeartbeat();
        byte[] claim = sandbox.claimOrExit().getBytes(UTF_8);
        shell.write(claim, 0, claim.length);
        return shell;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length; done += MAX_DATA_BYTES) {
            int size = Math.min(MAX_DATA_BYTES, length - done);
            room.acquireUninterruptibly(size);
            if (ended.isDone()) {
                room.release(size);
                throw new IOException(ended.join());
            }
            send(ByteBuffer.allocate(1 + size).put(STDIN).put(bytes, offset + done, size));
        }
    }

    @Override
    public void close() {
        end("mikan closed the shell");
    }

    @Override
    public void onOpen(WebSocket socket) {
        socket.request(Long.MAX_VALUE);
    }

    @Override
    public @Nullable CompletionStage<?> onBinary(WebSocket socket, ByteBuffer data, boolean last) {
        missedHeartbeats.set(0);
        if (ended.isDone() || partial.size() + data.remaining() > 1 + WINDOW) {
            end("the bridge sent an oversized message");
            return null;
        }
        byte[] part = new byte[data.remaining()];
        data.get(part);
        partial.writeBytes(part);
        if (last) {
            accept(partial.toByteArray());
            partial.reset();
        }
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onClose(WebSocket socket, int status, String reason) {
        end("the sandbox closed the connection");
        return null;
    }

    @Override
    public void onError(WebSocket socket, Throwable error) {
        end("the connection to the bridge broke: " + Text.reason(error));
    }

    private void accept(byte[] message) {
        if (message.length == 5 && message[0] == CREDIT) {
            room.release(
                    Math.clamp(ByteBuffer.wrap(message).getInt(1), 0, Math.max(0, WINDOW - room.availablePermits())));
        } else if (message.length > 1
                && (message[0] == STDOUT || message[0] == STDERR)
                && unacknowledged.addAndGet(message.length - 1) <= WINDOW) {
            arrivals.add(message);
        } else {
            end("the bridge broke the shell protocol");
        }
    }

    private void deliver() {
        try {
            int taken = 0;
            for (byte[] message = arrivals.take(); message.length > 0; message = arrivals.take()) {
                receiver.onBytes(message[0] == STDOUT ? Output.STDOUT : Output.STDERR, message, 1, message.length - 1);
                taken += message.length - 1;
                if (taken >= WINDOW / 4) {
                    unacknowledged.addAndGet(-taken);
                    sendCredit(taken);
                    taken = 0;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            close();
            receiver.onClosed(ended.join());
        }
    }

    /** The heartbeat is an empty credit, which the sandbox answers. Cloudflare's edge would answer a WebSocket ping. */
    private void scheduleHeartbeat() {
        CompletableFuture.delayedExecutor(HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS)
                .execute(() -> {
                    if (missedHeartbeats.incrementAndGet() > MAX_MISSED_HEARTBEATS) {
                        end("the bridge stopped answering");
                    } else if (!ended.isDone()) {
                        sendCredit(0);
                        scheduleHeartbeat();
                    }
                });
    }

    private void sendCredit(int bytes) {
        send(ByteBuffer.allocate(5).put(CREDIT).putInt(bytes));
    }

    private synchronized void send(ByteBuffer message) {
        sending = sending.thenCompose(socket -> socket.sendBinary(message.flip(), true));
    }

    private void end(String reason) {
        if (!ended.complete(reason)) {
            return;
        }
        arrivals.add(END);
        room.release(WINDOW);
        synchronized (this) {
            var unused = sending.thenCompose(socket -> socket.sendClose(WebSocket.NORMAL_CLOSURE, ""))
                    .orTimeout(HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS)
                    .exceptionallyCompose(failure -> opened)
                    .thenAccept(WebSocket::abort);
        }
    }
}
