package dev.mikan.internal.guest.relay;

import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.SequencedSet;

/**
 * What waits to be sent to one helper. One thread sends it, and is the only one that a helper can block.
 *
 * <p>Each write to the helper is a batch: first requests and DNS answers, then the connections' credit and resets, and then
 * their data, in turns. Data stays in its owner's buffer until it is copied into a batch.
 */
final class Outbox {
    private static final int SMALL_BATCH = 8 << 10;
    private static final int BIG_BATCH = 256 << 10;
    private static final int MIN_TURN = 16 << 10;
    private static final long IDLE_MILLIS = 1000;

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Control(byte[] frame, Runnable taken) {}

    private final Object lock;
    private final Queue<Control> controls = new ArrayDeque<>();
    private final SequencedSet<RelayConnection> waiting = new LinkedHashSet<>();
    private boolean closed;

    /** Only the sending thread uses it. It is big only while much is sent. */
    private ByteBuffer batch = ByteBuffer.allocate(SMALL_BATCH);

    /** @param lock the relay's, which callers of every method but {@link #sendUntilClosed} hold */
    Outbox(Object lock) {
        this.lock = lock;
    }

    /** The caller bounds how many of these wait. {@code taken} runs, with the lock held, when this one no longer does. */
    void add(byte[] frame, Runnable taken) {
        if (!closed) {
            controls.add(new Control(frame, taken));
            lock.notifyAll();
        }
    }

    /** Says that the connection has something that can be sent now. */
    void add(RelayConnection connection) {
        if (!closed && waiting.add(connection)) {
            lock.notifyAll();
        }
    }

    void close() {
        closed = true;
        controls.clear();
        waiting.clear();
        lock.notifyAll();
    }

    void sendUntilClosed(ShellConnector.Channel channel) throws IOException, InterruptedException {
        var finished = new ArrayList<Runnable>();
        while (awaitBatch(finished)) {
            // Before the write, so that their owners fetch more meanwhile.
            RelayConnection.runAll(finished);
            finished.clear();
            if (batch.position() > 0) {
                channel.write(batch.array(), 0, batch.position());
            }
            if (batch.capacity() == SMALL_BATCH && batch.position() > SMALL_BATCH / 2) {
                batch = ByteBuffer.allocate(BIG_BATCH);
            }
        }
    }

    private boolean awaitBatch(List<Runnable> finished) throws InterruptedException {
        synchronized (lock) {
            for (boolean waited = false; !closed && controls.isEmpty() && waiting.isEmpty(); waited = true) {
                if (waited && batch.capacity() == BIG_BATCH) {
                    batch = ByteBuffer.allocate(SMALL_BATCH);
                }
                lock.wait(batch.capacity() == BIG_BATCH ? IDLE_MILLIS : 0);
            }
            fillBatch(finished);
            return !closed;
        }
    }

    private void fillBatch(List<Runnable> finished) {
        batch.clear();
        while (!controls.isEmpty() && controls.element().frame().length <= batch.remaining()) {
            Control control = controls.remove();
            batch.put(control.frame());
            control.taken().run();
        }
        for (RelayConnection connection : waiting) {
            connection.putControl(batch);
        }
        int turns = waiting.size();
        int turn = Math.max(MIN_TURN, batch.remaining() / Math.max(turns, 1));
        for (; turns > 0 && batch.remaining() > 2 * Frame.HEADER; turns--) {
            RelayConnection connection = waiting.removeFirst();
            connection.putData(batch, turn, finished);
            if (connection.canSend()) {
                waiting.add(connection);
            }
        }
    }
}
