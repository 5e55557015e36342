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
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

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

    /** Wakes the sending thread. On Java 21, a virtual thread that waited on the lock would keep its carrier. */
    private final Semaphore changes = new Semaphore(0);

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
            changes.release();
        }
    }

    /** Says that the connection has something that can be sent now. */
    void add(RelayConnection connection) {
        if (!closed && waiting.add(connection)) {
            changes.release();
        }
    }

    void close() {
        closed = true;
        controls.clear();
        waiting.clear();
        changes.release();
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
        while (true) {
            synchronized (lock) {
                changes.drainPermits();
                if (closed || !controls.isEmpty() || !waiting.isEmpty()) {
                    fillBatch(finished);
                    return !closed;
                }
            }
            if (batch.capacity() == SMALL_BATCH) {
                changes.acquire();
            } else if (!changes.tryAcquire(IDLE_MILLIS, TimeUnit.MILLISECONDS)) {
                batch = ByteBuffer.allocate(SMALL_BATCH);
            }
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
