package dev.mikan.gateway;

import dev.mikan.internal.egress.GuestConnection;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.DuplexChannel;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A guest's connection as a Netty channel that behaves like a socket with half-closure.
 *
 * <p>Reading: each {@code read()} gives one buffer, and only then may the guest send that much more. The end of input
 * comes after the data, as an event. A reset closes the channel at once, with no exception.
 *
 * <p>Writing: a write succeeds once the connection has taken it, as if into a socket's send buffer. While that is full,
 * writes wait here and the channel turns unwritable. {@code close()} still sends what was taken, unless SO_LINGER is 0.
 *
 * <p>No bytes are copied either way. The helper's threads touch only the inbox and the count of unsent bytes, and wake
 * the event loop only if it waits for them.
 */
final class GuestChannel extends AbstractChannel implements DuplexChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false);

    /** Pieces are joined up to this size, so that a guest cannot fill the heap with arrays of one byte. */
    private static final int MAX_JOINED_BYTES = 1024;

    /** What a write costs besides its bytes. */
    private static final int WRITE_OVERHEAD = 128;

    private final GuestConnection connection;
    private final FairExecutor executor;
    private final SandboxMemory memory;
    private final Config config;
    private final Runnable deliver = this::deliver;

    /** Its lock also guards the three fields after it. */
    private final ArrayDeque<byte[]> inbox = new ArrayDeque<>(4);

    private boolean inputEnded;
    private boolean readRequested;
    private boolean deliveryQueued;

    private final AtomicInteger unsent = new AtomicInteger();
    private final AtomicBoolean awaitsSending = new AtomicBoolean();

    private volatile boolean open = true;
    private volatile boolean inputShutdown;
    private volatile boolean outputShutdown;
    private volatile boolean resets;
    private boolean resetsWhenSent;
    private @Nullable CompletableFuture<Void> beforeReset;

    GuestChannel(GuestConnection connection, FairExecutor executor, SandboxMemory memory) {
        super(null, SerialId.next());
        this.connection = connection;
        this.executor = executor;
        this.memory = memory;
        config = new Config();
        config.setAutoRead(false).setAllocator(memory).setWriteBufferWaterMark(SandboxMemory.WATER_MARK);
    }

    /** Starts the connection, on the helper's thread. Then, on the event loop, it registers the channel and calls back. */
    void start(Runnable registered) {
        connection.start(new Listener());
        executor.execute(() -> {
            var unused = executor.loop().register(this);
            if (resets) {
                reset();
            }
            registered.run();
        });
    }

    void reset() {
        resets = true;
        unsafe().close(voidPromise());
    }

    /** Nothing more passes from now on, but the guest sees the reset only once its refusal is recorded. */
    void resetAfter(CompletableFuture<Void> recorded) {
        beforeReset = recorded;
        reset();
    }

    /** Resets once all that was flushed has reached the guest. */
    void resetWhenSent() {
        resetsWhenSent = true;
        resumeWriting();
    }

    /** Whether it ended, or will end, with a reset from either side. */
    boolean isReset() {
        return resets;
    }

    @Override
    protected void doBeginRead() {
        synchronized (inbox) {
            readRequested = true;
        }
        queueDelivery();
    }

    private void queueDelivery() {
        synchronized (inbox) {
            if (deliveryQueued || !readRequested || inputShutdown || (inbox.isEmpty() && !inputEnded)) {
                return;
            }
            deliveryQueued = true;
        }
        executor.execute(deliver);
    }

    private void deliver() {
        byte[] bytes;
        synchronized (inbox) {
            deliveryQueued = false;
            if (!readRequested || !open || inputShutdown) {
                return;
            }
            readRequested = false;
            bytes = inbox.poll();
        }
        if (bytes == null) {
            inputShutdown = true;
            pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
            pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        } else {
            pipeline().fireChannelRead(Unpooled.wrappedBuffer(bytes));
            pipeline().fireChannelReadComplete();
            connection.consumed(bytes.length);
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf) {
            return message;
        }
        throw new UnsupportedOperationException("Not bytes: " + message.getClass());
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer waiting) {
        while (waiting.current() instanceof ByteBuf bytes) {
            if (bytes.isReadable()) {
                if (mustAwaitSending(2 * memory.pieceSize())) {
                    return;
                }
                int cost = bytes.readableBytes() + WRITE_OVERHEAD;
                unsent.addAndGet(cost);
                bytes.retain();
                connection.write(bytes.nioBuffer(), () -> onSent(bytes, cost));
            }
            waiting.remove();
        }
    }

    /** If so, the next write that is sent resumes writing. */
    private boolean mustAwaitSending(int limit) {
        if (unsent.get() < limit) {
            return false;
        }
        awaitsSending.set(true);
        // The last write may have been sent before the flag was set.
        return unsent.get() >= limit;
    }

    private void onSent(ByteBuf bytes, int cost) {
        bytes.release();
        unsent.addAndGet(-cost);
        if (awaitsSending.compareAndSet(true, false)) {
            executor.execute(this::resumeWriting);
        }
    }

    private void resumeWriting() {
        ((GuestUnsafe) unsafe()).writeFlushed();
        if (resetsWhenSent && !mustAwaitSending(1)) {
            ChannelOutboundBuffer waiting = unsafe().outboundBuffer();
            if (waiting == null || waiting.isEmpty()) {
                reset();
            } else {
                executor.execute(this::resumeWriting);
            }
        }
    }

    @Override
    protected void doShutdownOutput() {
        outputShutdown = true;
        connection.shutdownOutput();
    }

    @Override
    protected void doClose() {
        open = false;
        synchronized (inbox) {
            inbox.clear();
        }
        if (beforeReset != null) {
            var unused = beforeReset.thenRun(connection::reset);
        } else if (resets) {
            connection.reset();
        } else {
            connection.close();
        }
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        if (eventLoop().inEventLoop()) {
            ((GuestUnsafe) unsafe()).shutdownOutput(promise);
        } else {
            eventLoop().execute(() -> ((GuestUnsafe) unsafe()).shutdownOutput(promise));
        }
        return promise;
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        inputShutdown = true;
        return promise.setSuccess();
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        inputShutdown = true;
        return shutdownOutput(promise);
    }

    @Override
    public boolean isInputShutdown() {
        return inputShutdown || !open;
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShutdown || !open;
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open;
    }

    @Override
    public ChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return true;
    }

    @Override
    protected SocketAddress localAddress0() {
        return new InetSocketAddress(connection.address(), connection.port());
    }

    @Override
    protected SocketAddress remoteAddress0() {
        return InetSocketAddress.createUnresolved("sandbox", 0);
    }

    @Override
    protected void doBind(SocketAddress address) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new GuestUnsafe();
    }

    private final class GuestUnsafe extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
            promise.setFailure(new UnsupportedOperationException());
        }

        void writeFlushed() {
            flush0();
        }
    }

    private final class Config extends DefaultChannelConfig {
        Config() {
            super(GuestChannel.this);
        }

        @Override
        public <T> boolean setOption(ChannelOption<T> option, T value) {
            if (option.equals(ChannelOption.SO_LINGER)) {
                if (value.equals(0)) {
                    resets = true;
                }
                return true;
            }
            return super.setOption(option, value);
        }

        @Override
        @SuppressWarnings("unchecked")
        public <T> T getOption(ChannelOption<T> option) {
            if (option.equals(ChannelOption.SO_LINGER)) {
                return (T) Integer.valueOf(resets ? 0 : -1);
            }
            return option.equals(ChannelOption.ALLOW_HALF_CLOSURE) ? (T) Boolean.TRUE : super.getOption(option);
        }

        @Override
        protected void autoReadCleared() {
            synchronized (inbox) {
                readRequested = false;
            }
        }
    }

    private final class Listener implements GuestConnection.Listener {
        @Override
        public void onData(byte[] bytes) {
            synchronized (inbox) {
                if (!open || bytes.length == 0) {
                    return;
                }
                byte[] last = inbox.peekLast();
                if (last != null && last.length + bytes.length <= MAX_JOINED_BYTES) {
                    byte[] joined = Arrays.copyOf(inbox.removeLast(), last.length + bytes.length);
                    System.arraycopy(bytes, 0, joined, last.length, bytes.length);
                    inbox.add(joined);
                } else {
                    inbox.add(bytes);
                }
            }
            queueDelivery();
        }

        @Override
        public void onInputEnd() {
            synchronized (inbox) {
                inputEnded = true;
            }
            queueDelivery();
        }

        @Override
        public void onReset() {
            resets = true;
            executor.execute(() -> {
                if (isRegistered()) {
                    reset();
                }
            });
        }
    }
}
