package dev.mikan.internal.guest.relay;

import dev.mikan.Output;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.SynchronousQueue;

/** A helper that sends whatever a test gives it, and reads only when the test takes a batch. */
final class FakeHelper implements RelayConnector, ShellConnector.Channel {
    static final byte[] NOTHING = {};
    static final byte[] WEB = {127, 77, 0, 1, 0, 80};

    final BlockingQueue<ByteBuffer> batches = new SynchronousQueue<>();
    final CompletableFuture<Void> blocked = new CompletableFuture<>();
    final CompletableFuture<Void> hungUp = new CompletableFuture<>();
    private ShellConnector.Receiver receiver;

    Relay start(GuestNetwork.Handler handler) throws IOException {
        return Relay.open(this, network -> handler, Duration.ofMinutes(1));
    }

    @Override
    public ShellConnector.Channel open(ShellConnector.Receiver receiver) {
        this.receiver = receiver;
        send(Frame.READY.encode(Frame.VERSION, number(42)));
        return this;
    }

    void send(byte[] bytes) {
        send(bytes, 0, bytes.length);
    }

    void send(byte[] bytes, int offset, int length) {
        receiver.onBytes(Output.STDOUT, bytes, offset, length);
    }

    static byte[] number(int value) {
        return ByteBuffer.allocate(Integer.BYTES).putInt(value).array();
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        blocked.complete(null);
        try {
            batches.put(ByteBuffer.allocate(length).put(bytes, offset, length).flip());
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }

    @Override
    public void close() {
        hungUp.complete(null);
    }
}
