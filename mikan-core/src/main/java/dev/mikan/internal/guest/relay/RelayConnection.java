package dev.mikan.internal.guest.relay;

import dev.mikan.internal.egress.GuestConnection;
import java.net.Inet4Address;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a {@link Relay}, whose lock guards all its state. Listeners and {@code done} run without that lock.
 *
 * <p>A connection that the program resets keeps its id and its borrowed credit until the listener closes it, or for a
 * second. Otherwise a guest could open, fill and reset connections faster than the listener lets go of them.
 */
final class RelayConnection implements GuestConnection {
    private static final Executor AFTER_A_SECOND =
            CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Runnable::run);

    /** What the connections of one relay share. */
    static final class Shared {
        final Object lock = new Object();
        final Outbox outbox = new Outbox(lock);
        volatile long lastMoved = System.nanoTime();
        private int borrowed;
    }

    private enum State {
        OPEN,
        /** CLOSE follows what was written. */
        CLOSING,
        /** The program reset it, and the listener has yet to let go. */
        BROKEN,
        /** RESET is next. */
        RESETTING,
        /** Nothing more is sent. */
        ENDED
    }

    private record Write(ByteBuffer bytes, Runnable done) {}

    private final Shared shared;
    private final int id;
    private final Inet4Address address;
    private final int port;
    private State state = State.OPEN;
    private @Nullable Listener listener;

    private final Queue<Write> writes = new ArrayDeque<>(4);
    private int window = Frame.WINDOW;
    private boolean outputShut;
    private boolean endIsDue;

    /** The lengths of the frames that the listener has not wholly consumed, and how much it has of the first. */
    private final Queue<Integer> unconsumed = new ArrayDeque<>(4);

    private long consumedOfFirst;

    /** The cost of the frames for which no credit has been sent, and the part of it that may be sent now. */
    private int charged;

    private int owed;
    private boolean inputEnded;

    RelayConnection(Shared shared, int id, Inet4Address address, int port) {
        this.shared = shared;
        this.id = id;
        this.address = address;
        this.port = port;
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
        synchronized (shared.lock) {
            this.listener = listener;
        }
    }

    @Override
    public void write(ByteBuffer bytes, Runnable done) {
        synchronized (shared.lock) {
            if (state == State.OPEN && !outputShut && (bytes.hasRemaining() || !writes.isEmpty())) {
                writes.add(new Write(bytes.slice(), done));
                schedule();
                return;
            }
        }
        done.run();
    }

    @Override
    public void consumed(int bytes) {
        synchronized (shared.lock) {
            if (state != State.OPEN || bytes <= 0) {
                return;
            }
            consumedOfFirst += bytes;
            while (!unconsumed.isEmpty() && consumedOfFirst >= unconsumed.element()) {
                int length = unconsumed.remove();
                consumedOfFirst -= length;
                owed += length + Frame.FRAME_COST;
            }
            if (unconsumed.isEmpty()) {
                consumedOfFirst = 0;
            }
            schedule();
        }
    }

    @Override
    public void shutdownOutput() {
        synchronized (shared.lock) {
            if (state == State.OPEN && !outputShut) {
                outputShut = true;
                endIsDue = true;
                schedule();
            }
        }
    }

    @Override
    public void close() {
        synchronized (shared.lock) {
            if (state == State.OPEN) {
                state = State.CLOSING;
                // Input is dropped from now on. A program that writes all before it reads must not wait for credit.
                owed = charged;
            } else if (state == State.BROKEN) {
                state = State.RESETTING;
            }
            schedule();
        }
    }

    @Override
    public void reset() {
        List<Runnable> dropped;
        synchronized (shared.lock) {
            if (state == State.ENDED) {
                return;
            }
            dropped = abandon(State.RESETTING);
        }
        runAll(dropped);
    }

    // What the helper sends. Only its reader calls these.

    void resetUnlessStarted() {
        synchronized (shared.lock) {
            if (listener != null || state != State.OPEN) {
                return;
            }
        }
        reset();
    }

    void onData(byte[] bytes) throws ProtocolException {
        Listener told;
        synchronized (shared.lock) {
            Frame.require(!inputEnded, "data after a connection's end");
            if (state == State.ENDED) {
                return;
            }
            int cost = bytes.length + Frame.FRAME_COST;
            charge(cost);
            Frame.require(
                    borrowed() <= Frame.SHARED_CREDIT / 4 && shared.borrowed <= Frame.SHARED_CREDIT,
                    "more data than it had credit for");
            told = activeListener();
            if (told != null) {
                unconsumed.add(bytes.length);
            } else {
                owed += cost;
                schedule();
            }
        }
        shared.lastMoved = System.nanoTime();
        if (told != null) {
            told.onData(bytes);
        }
    }

    void onCredit(int bytes) throws ProtocolException {
        synchronized (shared.lock) {
            Frame.require(bytes > 0 && bytes <= Frame.WINDOW - window, "credit for data that it never got");
            window += bytes;
            schedule();
        }
        shared.lastMoved = System.nanoTime();
    }

    void onEnd() throws ProtocolException {
        Listener told;
        synchronized (shared.lock) {
            Frame.require(!inputEnded, "a second end of a connection");
            inputEnded = true;
            told = activeListener();
        }
        if (told != null) {
            told.onInputEnd();
        }
    }

    void onReset() {
        List<Runnable> calls;
        Listener told;
        synchronized (shared.lock) {
            if (state != State.OPEN && state != State.CLOSING) {
                return;
            }
            told = activeListener();
            calls = abandon(told == null ? State.RESETTING : State.BROKEN);
        }
        if (told != null) {
            calls.add(told::onReset);
            AFTER_A_SECOND.execute(this::close);
        }
        runAll(calls);
    }

    void onReleased() throws ProtocolException {
        synchronized (shared.lock) {
            Frame.require(state == State.ENDED, "the release of a connection that is in use");
        }
    }

    /** The helper is gone. Returns what must be run, without the lock. */
    List<Runnable> onRelayClosed() {
        synchronized (shared.lock) {
            Listener told = activeListener();
            List<Runnable> calls = abandon(State.ENDED);
            if (told != null) {
                calls.add(told::onReset);
            }
            return calls;
        }
    }

    // What is sent to the helper. The outbox calls these, with the lock held.

    boolean canSend() {
        return switch (state) {
            case OPEN, CLOSING ->
                creditIsDue()
                        || (writes.isEmpty()
                                ? endIsDue || state == State.CLOSING
                                : window > 0 || !writes.element().bytes().hasRemaining());
            case RESETTING -> true;
            case BROKEN, ENDED -> false;
        };
    }

    /** Puts what goes ahead of all data, if the batch has room. */
    void putControl(ByteBuffer batch) {
        if (batch.remaining() < Frame.HEADER + Integer.BYTES) {
            return;
        }
        if (state == State.RESETTING) {
            putLast(Frame.RESET, batch);
        } else if (isSending() && creditIsDue()) {
            Frame.CREDIT.put(batch, id, Integer.BYTES).putInt(owed);
            // Not sooner, or a helper that reads nothing could send without end.
            charge(-owed);
            owed = 0;
        }
    }

    /** Puts up to {@code most} bytes, and then the end if it is due. The batch has room for more than two headers. */
    void putData(ByteBuffer batch, int most, List<Runnable> finished) {
        if (!isSending()) {
            return;
        }
        int start = batch.position();
        int room = Math.min(Math.min(most, window), batch.remaining() - 2 * Frame.HEADER);
        int length = 0;
        batch.position(start + Frame.HEADER);
        while (!writes.isEmpty()) {
            ByteBuffer bytes = writes.element().bytes();
            int count = Math.min(bytes.remaining(), room - length);
            FrameReader.move(bytes, batch, count);
            length += count;
            if (bytes.hasRemaining()) {
                break;
            }
            finished.add(writes.remove().done());
        }
        batch.position(start);
        if (length > 0) {
            Frame.DATA.put(batch, id, length).position(start + Frame.HEADER + length);
            window -= length;
            shared.lastMoved = System.nanoTime();
        }
        if (writes.isEmpty() && state == State.CLOSING) {
            putLast(Frame.CLOSE, batch);
        } else if (writes.isEmpty() && endIsDue) {
            Frame.END.put(batch, id, 0);
            endIsDue = false;
        }
    }

    private void putLast(Frame type, ByteBuffer batch) {
        type.put(batch, id, 0);
        state = State.ENDED;
        charge(-charged);
    }

    private boolean isSending() {
        return state == State.OPEN || state == State.CLOSING;
    }

    /** Small amounts wait, so that a small request costs no frame of credit. */
    private boolean creditIsDue() {
        return owed >= Frame.OWN_CREDIT / 2;
    }

    private @Nullable Listener activeListener() {
        return state == State.OPEN ? listener : null;
    }

    private void schedule() {
        if (canSend()) {
            shared.outbox.add(this);
        }
    }

    private int borrowed() {
        return Math.max(charged - Frame.OWN_CREDIT, 0);
    }

    private void charge(int cost) {
        shared.borrowed -= borrowed();
        charged += cost;
        shared.borrowed += borrowed();
    }

    /** Drops what was written, and returns each write's {@code done}. */
    private List<Runnable> abandon(State next) {
        var calls = new ArrayList<Runnable>();
        writes.forEach(write -> calls.add(write.done()));
        writes.clear();
        unconsumed.clear();
        listener = null;
        state = next;
        schedule();
        return calls;
    }

    /** Runs every one, and then throws the first failure. */
    static void runAll(List<Runnable> calls) {
        RuntimeException failure = null;
        for (Runnable call : calls) {
            try {
                call.run();
            } catch (RuntimeException e) {
                failure = failure == null ? e : failure;
            }
        }
        if (failure != null) {
            throw failure;
        }
    }
}
