package dev.mikan.gateway.http;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One end of a {@link Link}: the guest or the host. In the pipeline it comes after TLS and before any HTTP codec.
 *
 * <p>It only notes what happens and wakes the link. It reads when all that it read before has been taken, and little
 * enough of that still waits to be written. That is all the back-pressure there is below HTTP/2's windows.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel that fails says so through its pipeline.
final class Peer extends ChannelDuplexHandler {
    /** So much may wait even when the budget is tight. */
    private static final int MIN_READ_AHEAD = 8 * 1024;

    private static final int READ_AHEAD = 256 * 1024;

    /** About what the objects of one queued write take, so that tiny writes count too. */
    private static final int WRITE_OVERHEAD = 256;

    private static final int MAX_UNREAD_CONTROL_BYTES = 64 * 1024;

    private final Link link;
    private final Channel channel;
    private final ArrayDeque<ByteBuf> input = new ArrayDeque<>(4);
    private @Nullable ChannelHandlerContext context;

    private long readAhead = READ_AHEAD;
    private long unsent;
    private boolean reading;
    private long readingSince;
    private boolean unflushed;
    private boolean inputEnded;
    private boolean closeNotified;
    private boolean broken;
    private boolean outputEnding;
    private boolean outputEnded;
    private boolean closed;

    Peer(Link link, Channel channel) {
        this.link = link;
        this.channel = channel;
        channel.pipeline().addLast(new FloodGuard(), this);
    }

    Channel channel() {
        return channel;
    }

    ChannelHandlerContext context() {
        return requireNonNull(context);
    }

    /** The next bytes that came, which the caller releases. */
    @Nullable
    ByteBuf take() {
        ByteBuf bytes = input.poll();
        if (bytes != null) {
            link.hold(-bytes.readableBytes());
        }
        return bytes;
    }

    /** Like {@link #take()}, but no more than this many. */
    @Nullable
    ByteBuf take(int max) {
        ByteBuf first = input.peek();
        if (first == null || first.readableBytes() <= max) {
            return take();
        }
        link.hold(-max);
        return first.readBytes(max);
    }

    boolean hasInput() {
        return !input.isEmpty();
    }

    void discardInput() {
        for (ByteBuf bytes; (bytes = take()) != null; ) {
            bytes.release();
        }
    }

    /** Whether all that will ever come has been taken. */
    boolean isDrained() {
        return inputEnded && input.isEmpty();
    }

    /** Whether its input ended with an error, so that what came may not be whole. */
    boolean isBroken() {
        return broken;
    }

    /** Whether it ended TLS properly. The other end is told the same, since only it knows if that matters. */
    boolean sentCloseNotify() {
        return closeNotified;
    }

    /** Whether more of what it sent may be handled now. */
    boolean hasRoom() {
        return unsent < MIN_READ_AHEAD || (unsent < readAhead && !link.budget().isTight());
    }

    long unsent() {
        return unsent;
    }

    /** Leaves the limit to the budget, for a protocol with windows of its own. */
    void readAheadFreely() {
        readAhead = Long.MAX_VALUE;
    }

    /** Counts a write against this end, which caused it, until it is done. */
    ChannelFuture charge(int bytes, ChannelFuture write) {
        int cost = bytes + WRITE_OVERHEAD;
        unsent += cost;
        link.hold(cost);
        return write.addListener(done -> {
            unsent -= cost;
            link.hold(-cost);
            link.moved();
        });
    }

    /** Sends what was written, and asks for more if there is room. */
    void flushAndRead() {
        if (!closed) {
            channel.flush();
            boolean wasReading = reading;
            reading = !inputEnded && input.isEmpty() && hasRoom();
            if (reading) {
                readingSince = wasReading ? readingSince : System.nanoTime();
                context().read();
            }
        }
    }

    /** For how long it has been read with no back-pressure. */
    long nanosOfFreeReading() {
        return reading ? System.nanoTime() - readingSince : 0;
    }

    /** Half-closes, after all that was written. */
    void endOutput(boolean closeNotify) {
        if (outputEnding) {
            return;
        }
        outputEnding = true;
        afterWrites(() -> {
            SslHandler tls = channel.pipeline().get(SslHandler.class);
            if (tls != null && closeNotify) {
                tls.closeOutbound().addListener(sent -> shutdownOutput());
            } else {
                shutdownOutput();
            }
        });
    }

    boolean isOutputEnded() {
        return outputEnded;
    }

    /** Runs once all that was written has been sent, or has failed. */
    void afterWrites(Runnable action) {
        context().writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(sent -> action.run());
    }

    private void shutdownOutput() {
        ((DuplexChannel) channel).shutdownOutput().addListener(done -> {
            outputEnded = true;
            link.moved();
        });
    }

    /** Closes in order, without waiting long for what is unsent. */
    void close() {
        if (!closed) {
            closed = true;
            discardInput();
            (outputEnding ? belowTls() : context()).close();
        }
    }

    /** Closes so that the other side sees an error, and not an end that looks whole. */
    void reset() {
        closed = true;
        discardInput();
        if (channel.isOpen()) {
            channel.config().setOption(ChannelOption.SO_LINGER, 0);
            belowTls().close();
        }
    }

    private ChannelHandlerContext belowTls() {
        ChannelHandlerContext first = channel.pipeline().firstContext();
        return first == null ? context() : first;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        context = ctx;
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        if (closed || inputEnded || !bytes.isReadable()) {
            bytes.release();
            return;
        }
        input.add(bytes);
        link.hold(bytes.readableBytes());
        link.moved();
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext ctx) {
        link.wake();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
        // The link flushes. HTTP/2 would flush here, perhaps in the middle of another flush.
        link.wake();
        if (channel.isWritable()) {
            ctx.executor().execute(ctx::fireChannelWritabilityChanged);
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof SslCloseCompletionEvent tls && tls.isSuccess()) {
            closeNotified = true;
            endInput(false);
        } else if (event instanceof ChannelInputShutdownEvent) {
            endInput(false);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        endInput(true);
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        endInput(true);
        ctx.fireChannelInactive();
    }

    private void endInput(boolean failed) {
        broken |= failed && !inputEnded;
        inputEnded = true;
        link.wake();
    }

    @Override
    public void read(ChannelHandlerContext ctx) {
        // A codec asks whenever it has run dry. Only flushAndRead decides.
    }

    @Override
    public void write(ChannelHandlerContext ctx, Object message, ChannelPromise promise) {
        unflushed = true;
        ctx.write(message, promise);
    }

    @Override
    public void flush(ChannelHandlerContext ctx) {
        if (unflushed) {
            unflushed = false;
            ctx.flush();
        }
    }

    /** TLS and HTTP/2 answer some messages themselves, such as pings. An end that sends those must read the answers. */
    private final class FloodGuard extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            // Once its output is shut, a channel reports an endless backlog.
            if (!((DuplexChannel) channel).isOutputShutdown()
                    && channel.bytesBeforeWritable() > 2 * link.unsent() + MAX_UNREAD_CONTROL_BYTES) {
                ((ByteBuf) message).release();
                link.abort();
            } else {
                ctx.fireChannelRead(message);
            }
        }
    }
}
