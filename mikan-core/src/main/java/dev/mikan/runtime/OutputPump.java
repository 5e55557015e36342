package dev.mikan.runtime;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.backend.Invocation;
import dev.mikan.backend.StopSignal;
import dev.mikan.text.Text;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Stands between a command and a listener that may be slow. While the command runs, a full queue holds it back. Once it
 * is being stopped, nothing may hold it back, because the word that it has ended comes behind its output.
 */
final class OutputPump implements Invocation.Sink {
    private static final int QUEUE_BYTES = 256 << 10;

    /** More than the pipes and sockets between a command and mikan hold, so a stop loses nothing already written. */
    private static final int QUEUE_BYTES_WHEN_STOPPING = 8 << 20;

    /** How long a stopped command's result waits for a listener that is behind. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    private record Chunk(Output stream, ByteBuffer bytes) {}

    private final OutputListener listener;
    private final StopSignal stop;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Deque<Chunk> queue = new ArrayDeque<>();
    private int queued;
    private boolean delivering;
    private boolean dropping;
    private @Nullable Exception failure;

    OutputPump(OutputListener listener, StopSignal stop) {
        this.listener = listener;
        this.stop = stop;
        stop.onRaise(() -> locked(changed::signalAll));
    }

    @Override
    public void accept(Output stream, byte[] bytes, int offset, int length) {
        locked(() -> {
            while (queued >= QUEUE_BYTES && stop.reason().isEmpty()) {
                changed.awaitUninterruptibly();
            }
            dropping |= queued >= QUEUE_BYTES_WHEN_STOPPING;
            if (!dropping) {
                queue.add(new Chunk(stream, ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length))));
                queued += weight(length);
                if (!delivering) {
                    delivering = true;
                    Thread.startVirtualThread(this::deliver);
                }
            }
        });
    }

    /** Waits for the listener to catch up, and returns whether it got everything. Throws if it failed. */
    boolean finish() {
        lock.lock();
        try {
            while (delivering && stop.reason().isEmpty()) {
                changed.awaitUninterruptibly();
            }
            for (long left = GRACE.toNanos(); delivering && left > 0; ) {
                left = changed.awaitNanos(left);
            }
            if (failure != null) {
                throw failure instanceof RuntimeException own
                        ? own
                        : new MikanException(
                                MikanException.Kind.UNAVAILABLE,
                                "The output could not be delivered (" + Text.reason(failure)
                                        + "), so the command was ended.",
                                failure);
            }
            dropping |= delivering;
            queue.clear();
            return !dropping;
        } catch (InterruptedException e) {
            throw new IllegalStateException("A command's own thread must not be interrupted", e);
        } finally {
            lock.unlock();
        }
    }

    private void deliver() {
        try {
            for (Chunk chunk = next(); chunk != null; chunk = next()) {
                listener.onOutput(chunk.stream(), chunk.bytes().array());
            }
        } catch (Exception | AssertionError e) {
            locked(() -> {
                failure = e instanceof Exception own ? own : new IllegalStateException(e);
                dropping = true;
                delivering = false;
                changed.signalAll();
            });
            stop.raise(new Outcome.Cancelled());
        }
    }

    private @Nullable Chunk next() {
        lock.lock();
        try {
            Chunk chunk = queue.poll();
            delivering = chunk != null;
            queued -= chunk == null ? 0 : weight(chunk.bytes().capacity());
            changed.signalAll();
            return chunk;
        } finally {
            lock.unlock();
        }
    }

    /** Counts a chunk's objects too, so that a flood of single bytes is bounded like any other. */
    private static int weight(int length) {
        return length + 96;
    }

    private void locked(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }
}
