package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.egress.GuestConnection;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Inet4Address;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** A connection whose program is the test. A write of the gateway's is done only once the test has read it. */
final class FakeConnection implements GuestConnection {
    static final int WINDOW = 64 * 1024;

    enum Ending {
        CLOSED,
        RESET
    }

    private record Write(ByteBuffer bytes, Runnable done) {}

    private final Inet4Address address;
    private final int port;
    private final ArrayDeque<Write> writes = new ArrayDeque<>();
    final CompletableFuture<Ending> ending = new CompletableFuture<>();
    private volatile Listener listener;
    private long sent;
    private long consumed;
    private boolean outputEnded;

    FakeConnection(Inet4Address address, int port) {
        this.address = address;
        this.port = port;
    }

    FakeConnection send(String text) {
        return send(text.getBytes(UTF_8));
    }

    /** Waits while the gateway has a window's worth that it has not passed on. */
    FakeConnection send(byte[] bytes) {
        for (int at = 0; at < bytes.length && !ending.isDone(); at += WINDOW / 2) {
            byte[] piece = Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + WINDOW / 2));
            synchronized (this) {
                await(() -> sent + piece.length - consumed <= WINDOW || ending.isDone());
                sent += piece.length;
            }
            listener.onData(piece);
        }
        return this;
    }

    FakeConnection endInput() {
        listener.onInputEnd();
        return this;
    }

    void resetByProgram() {
        reset();
        listener.onReset();
    }

    /** Fewer bytes than asked for means an orderly end. A reset is an exception. */
    byte[] read(int count) throws IOException {
        var all = new ByteArrayOutputStream();
        while (all.size() < count) {
            Runnable done = () -> {};
            synchronized (this) {
                await(() -> !writes.isEmpty() || outputEnded || ending.isDone());
                if (ending.getNow(null) == Ending.RESET) {
                    throw new IOException("reset");
                }
                Write next = writes.peek();
                if (next == null) {
                    break;
                }
                byte[] piece = new byte[Math.min(next.bytes().remaining(), count - all.size())];
                next.bytes().get(piece);
                all.writeBytes(piece);
                if (!next.bytes().hasRemaining()) {
                    done = writes.remove().done();
                }
            }
            done.run();
        }
        return all.toByteArray();
    }

    String readText(int count) throws IOException {
        return new String(read(count), UTF_8);
    }

    String readToEnd() throws IOException {
        return readText(Integer.MAX_VALUE);
    }

    Ending awaitEnding() {
        return ending.copy().orTimeout(60, TimeUnit.SECONDS).join();
    }

    synchronized long unread() {
        return writes.stream().mapToLong(write -> write.bytes().remaining()).sum();
    }

    synchronized long consumedBytes() {
        return consumed;
    }

    private synchronized void await(BooleanSupplier condition) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        try {
            while (!condition.getAsBoolean()) {
                if (System.nanoTime() > deadline) {
                    throw new AssertionError("The gateway did nothing for a minute");
                }
                wait(1000);
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public Inet4Address address() {
        return address;
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public void start(Listener listener) {
        this.listener = listener;
    }

    @Override
    public synchronized void write(ByteBuffer bytes, Runnable done) {
        if (ending.isDone()) {
            done.run();
        } else {
            writes.add(new Write(bytes, done));
            notifyAll();
        }
    }

    @Override
    public synchronized void consumed(int bytes) {
        consumed += bytes;
        notifyAll();
    }

    @Override
    public synchronized void shutdownOutput() {
        outputEnded = true;
        notifyAll();
    }

    @Override
    public synchronized void close() {
        ending.complete(Ending.CLOSED);
        notifyAll();
    }

    @Override
    public synchronized void reset() {
        if (ending.complete(Ending.RESET)) {
            while (!writes.isEmpty()) {
                writes.remove().done().run();
            }
        }
        notifyAll();
    }
}
