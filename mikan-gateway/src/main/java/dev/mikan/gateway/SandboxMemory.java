package dev.mikan.gateway;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.netty.channel.WriteBufferWaterMark;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Makes and counts the buffers of one sandbox.
 *
 * <p>Every buffer is a new array on the heap. So {@code -Xmx} bounds them, and none ever held another sandbox's bytes.
 * A connection reads in large pieces, which is fast, while the sandbox holds little. Once its stalled connections hold
 * much, each reads in small pieces, so that hundreds of them fit. When all sandboxes together hold much, "little" shrinks;
 * a sandbox that has nothing stalled stays fast even then.
 */
final class SandboxMemory extends AbstractByteBufAllocator {
    static final int LARGE_PIECE = 128 * 1024;
    static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(8 * 1024, 16 * 1024);

    private static final int SMALL_PIECE = 4 * 1024;
    private static final long MUCH_FOR_ONE = 4 << 20;
    private static final long MUCH_FOR_ALL = 16 << 20;
    private static final long MUCH_FOR_ONE_WHEN_CROWDED = 256 * 1024;

    private final AtomicLong heldByAll;
    private volatile long held;
    private boolean closed;

    SandboxMemory(AtomicLong heldByAll) {
        super(false);
        this.heldByAll = heldByAll;
    }

    /** How much a connection may read at once. */
    int pieceSize() {
        return held > (heldByAll.get() > MUCH_FOR_ALL ? MUCH_FOR_ONE_WHEN_CROWDED : MUCH_FOR_ONE)
                ? SMALL_PIECE
                : LARGE_PIECE;
    }

    /** Sockets read into these. */
    @Override
    public ByteBuf ioBuffer(int initialCapacity) {
        return heapBuffer(Math.min(initialCapacity, pieceSize()));
    }

    @Override
    protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
        return new CountedBuffer(this, initialCapacity, maxCapacity);
    }

    @Override
    protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
        return newHeapBuffer(initialCapacity, maxCapacity);
    }

    @Override
    public boolean isDirectBufferPooled() {
        return false;
    }

    private synchronized void count(long bytes) {
        if (!closed) {
            held = held + bytes;
            heldByAll.addAndGet(bytes);
        }
    }

    /** From now on, this sandbox's buffers do not count against the others. */
    synchronized void close() {
        count(-held);
        closed = true;
    }

    private static final class CountedBuffer extends UnpooledHeapByteBuf {
        CountedBuffer(SandboxMemory memory, int initialCapacity, int maxCapacity) {
            super(memory, initialCapacity, maxCapacity);
        }

        @Override
        protected byte[] allocateArray(int capacity) {
            byte[] array = new byte[capacity];
            ((SandboxMemory) alloc()).count(capacity);
            return array;
        }

        @Override
        protected void freeArray(byte[] array) {
            ((SandboxMemory) alloc()).count(-array.length);
        }
    }
}
