package dev.mikan.internal.runtime;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.StopSignal;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Optional;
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
    private final Monitor monitor = new Monitor();
    private final Deque<Chunk> queue = new ArrayDeque<>();
    private int queued;
    private boolean delivering;
    private boolean dropping;
    private @Nullable Throwable failure;

    OutputPump(OutputListener listener, StopSignal stop) {
        this.listener = listener;
        this.stop = stop;
        stop.onRaise(monitor::wake);
    }

    @Override
    public void accept(Output stream, byte[] bytes, int offset, int length) {
        monitor.change(() -> {
            monitor.await(() -> queued < QUEUE_BYTES || stop.reason().isPresent());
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
        return monitor.call(() -> {
            monitor.await(() -> !delivering || stop.reason().isPresent());
            boolean caughtUp = monitor.await(() -> !delivering, GRACE.toNanos());
            if (failure != null) {
                throw failure instanceof RuntimeException own
                        ? own
                        : new MikanException(
                                MikanException.Kind.UNAVAILABLE,
                                "The output could not be delivered (" + Text.reason(failure)
                                        + "), so the command was ended.",
                                failure);
            }
            dropping |= !caughtUp;
            queue.clear();
            return !dropping;
        });
    }

    private void deliver() {
        try {
            for (Optional<Chunk> chunk = next(); chunk.isPresent(); chunk = next()) {
                listener.onOutput(chunk.get().stream(), chunk.get().bytes().array());
            }
        } catch (Throwable e) {
            monitor.change(() -> {
                failure = e;
                dropping = true;
                delivering = false;
            });
            stop.raise(new Outcome.Cancelled());
        }
    }

    private Optional<Chunk> next() {
        return monitor.call(() -> {
            Chunk chunk = queue.poll();
            delivering = chunk != null;
            queued -= chunk == null ? 0 : weight(chunk.bytes().capacity());
            monitor.wake();
            return Optional.ofNullable(chunk);
        });
    }

    /** Counts a chunk's objects too, so that a flood of single bytes is bounded like any other. */
    private static int weight(int length) {
        return length + 96;
    }
}
