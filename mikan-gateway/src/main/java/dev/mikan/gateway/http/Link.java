package dev.mikan.gateway.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A guest's connection, and the connection to a host that serves it now. All of it runs on the guest's event loop.
 *
 * <p>Whatever happens at either end only wakes the link. In a task of its own, the link then lets its present stage do
 * all that it can, flushes each end once, and asks for more. So no stage is entered twice at once, and a burst of reads
 * becomes one write. A stage that throws resets both ends.
 */
final class Link {
    private static final System.Logger LOG = System.getLogger(Link.class.getName());

    /** What the link is doing: shaking hands, relaying one protocol, or closing. */
    interface Stage {
        /** Handles what has come, as far as there is room. */
        void advance();

        /** The time limit has passed. Returns false to have both ends reset. */
        default boolean expire() {
            return false;
        }

        /** The stage is over, and releases its buffers. */
        default void release() {}
    }

    private final Peer guest;
    private final BufferBudget budget;
    private final Timeouts timeouts;
    private final Future<?> ticks;
    private @Nullable Peer host;
    private Stage stage = () -> {};

    private boolean awake;
    private boolean closed;
    private long held;
    private long since = System.nanoTime();
    private Duration limit;
    private boolean limitsSilence;

    @SuppressWarnings("FutureReturnValueIgnored") // It is the future that was listened to.
    Link(Channel channel, BufferBudget budget, Timeouts timeouts) {
        this.budget = budget;
        this.timeouts = timeouts;
        limit = timeouts.idle();
        guest = new Peer(this, channel);
        long tick = timeouts.tick().toNanos();
        ticks = channel.eventLoop().scheduleWithFixedDelay(() -> run(this::tick), tick, tick, NANOSECONDS);
        channel.closeFuture().addListener(done -> execute(this::release));
    }

    Peer guest() {
        return guest;
    }

    @Nullable
    Peer host() {
        return host;
    }

    BufferBudget budget() {
        return budget;
    }

    Timeouts timeouts() {
        return timeouts;
    }

    boolean isAt(Stage expected) {
        return stage.equals(expected) && !closed;
    }

    void enter(Stage next) {
        stage.release();
        stage = next;
        wake();
    }

    /** Takes over a new connection to a host, and closes the one before. */
    Peer attachHost(Channel channel) {
        closeHost();
        // A host may answer and close before it has read a whole upload. Its answer must still be read.
        channel.config().setOption(ChannelOption.AUTO_CLOSE, false);
        channel.config().setRecvByteBufAllocator(new ReadSizer(budget));
        host = new Peer(this, channel);
        return host;
    }

    void closeHost() {
        if (host != null) {
            host.close();
            host = null;
        }
    }

    /** Counts memory against the budget, or gives it back. What is left is given back when the link closes. */
    void hold(long bytes) {
        if (!closed) {
            held += bytes;
            budget.add(bytes);
        }
    }

    long unsent() {
        return guest.unsent() + (host == null ? 0 : host.unsent());
    }

    /** The stage expires after this long, whatever moves. */
    void limitTime(Duration time) {
        limit = time;
        limitsSilence = false;
        since = System.nanoTime();
    }

    /** The stage expires once nothing has moved for this long. */
    void limitSilence(Duration time) {
        limitTime(time);
        limitsSilence = true;
    }

    /** Bytes came or went. */
    void moved() {
        if (limitsSilence) {
            since = System.nanoTime();
        }
        wake();
    }

    void wake() {
        if (!awake && !closed) {
            awake = true;
            execute(this::advance);
        }
    }

    /** Runs {@code then} on the event loop once the result is there, unless the link has closed or moved on. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback gets the failure.
    <T> void await(CompletableFuture<T> result, BiConsumer<T, @Nullable Throwable> then) {
        Stage asking = stage;
        result.whenComplete((value, failure) -> execute(() -> {
            if (isAt(asking)) {
                then.accept(value, failure);
                wake();
            }
        }));
    }

    /** Like the other {@code await}, for a future of Netty's. */
    <T> void await(Future<T> result, BiConsumer<T, @Nullable Throwable> then) {
        var copy = new CompletableFuture<T>();
        await(copy, then);
        var unused = result.addListener(done -> {
            if (result.isSuccess()) {
                copy.complete(result.getNow());
            } else {
                copy.completeExceptionally(result.cause());
            }
        });
    }

    /** Runs {@code then} after a while, unless the link has closed or moved on. */
    void after(Duration time, Runnable then) {
        await(
                guest.channel().eventLoop().schedule(() -> true, time.toNanos(), NANOSECONDS),
                (elapsed, failure) -> then.run());
    }

    /** Ends the guest's connection in order, after all that was written to it. */
    void finish() {
        finish(true);
    }

    /** The guest may still be sending. Closing at once would reset it, and it could lose the reply that it has not read. */
    void finish(boolean closeNotify) {
        closeHost();
        limitSilence(timeouts.silence());
        guest.endOutput(closeNotify);
        enter(new Stage() {
            private boolean lingering;

            @Override
            public void advance() {
                guest.discardInput();
                if (guest.isOutputEnded() && guest.isDrained()) {
                    guest.close();
                } else if (guest.isOutputEnded() && !lingering) {
                    lingering = true;
                    limitSilence(timeouts.linger());
                }
            }

            @Override
            public boolean expire() {
                if (lingering) {
                    guest.close();
                }
                return lingering;
            }
        });
    }

    /** Sends the guest what was written to it, and then resets it, because the rest will not come. */
    void breakOff() {
        closeHost();
        enter(guest::discardInput);
        guest.afterWrites(() -> execute(this::abort));
    }

    /** Resets both ends now. */
    void abort() {
        if (host != null) {
            host.reset();
        }
        guest.reset();
        release();
    }

    private void advance() {
        awake = false;
        if (guest.isBroken()) {
            abort();
            return;
        }
        stage.advance();
        if (host != null) {
            host.flushAndRead();
        }
        guest.flushAndRead();
    }

    private void tick() {
        if (System.nanoTime() - since > limit.toNanos() && !stage.expire()) {
            abort();
        }
        // The budget may have room again.
        wake();
    }

    private void release() {
        if (closed) {
            return;
        }
        ticks.cancel(false);
        stage.release();
        guest.close();
        closeHost();
        hold(-held);
        closed = true;
    }

    private void execute(Runnable task) {
        try {
            guest.channel().eventLoop().execute(() -> run(task));
        } catch (RejectedExecutionException e) {
            // The gateway is closing, and has closed the channels.
        }
    }

    private void run(Runnable task) {
        try {
            if (!closed) {
                task.run();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            // Only the class and the place: a message could quote a header.
            StackTraceElement[] stack = e.getStackTrace();
            LOG.log(
                    System.Logger.Level.WARNING,
                    "The gateway reset a connection after " + e.getClass().getName()
                            + (stack.length == 0 ? "" : " at " + stack[0]));
            abort();
        }
    }
}
