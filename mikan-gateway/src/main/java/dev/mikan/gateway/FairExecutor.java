package dev.mikan.gateway;

import io.netty.channel.EventLoop;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs one sandbox's tasks on an event loop that it shares, in order and in short turns. Between two turns the loop
 * serves its sockets and the other sandboxes, however much this one has queued.
 */
final class FairExecutor implements Executor {
    private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    private final EventLoop loop;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean hasTurn = new AtomicBoolean();
    private final Runnable turn = this::takeTurn;

    FairExecutor(EventLoop loop) {
        this.loop = loop;
    }

    EventLoop loop() {
        return loop;
    }

    /** Once the gateway is closed, the task is dropped. */
    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        if (hasTurn.compareAndSet(false, true)) {
            try {
                loop.execute(turn);
            } catch (RejectedExecutionException closed) {
                tasks.clear();
                hasTurn.set(false);
            }
        }
    }

    private void takeTurn() {
        long start = System.nanoTime();
        try {
            for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
                task.run();
                if (System.nanoTime() - start > TURN_NANOS) {
                    break;
                }
            }
        } finally {
            hasTurn.set(false);
            if (!tasks.isEmpty() && hasTurn.compareAndSet(false, true)) {
                if (loop.isShuttingDown()) {
                    // Scheduled tasks are cancelled by now.
                    loop.execute(turn);
                } else {
                    // A scheduled task waits until the loop has polled its sockets, which a plain one does not.
                    var unused = loop.schedule(turn, 0, TimeUnit.NANOSECONDS);
                }
            }
        }
    }
}
