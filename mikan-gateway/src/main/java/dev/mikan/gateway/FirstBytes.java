package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.util.concurrent.Future;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads the start of a connection, until it knows whether this is TLS and for which name. It then leaves the pipeline
 * and hands over all that it read. A connection that ends or idles with no byte sent is closed, and is no refusal.
 */
final class FirstBytes extends AbstractSniHandler<String> {
    interface Outcome {
        void onPlain(ByteBuf first);

        /** The host is in the guest's own spelling, and may be no valid name. */
        void onTls(String host, ByteBuf first);

        /** TLS with no name, or a ClientHello that is malformed, too large or never completed. */
        void onNoName();
    }

    private static final int TLS_HANDSHAKE = 22;
    private static final int MAX_HELLO_BYTES = 16 * 1024;

    /** With the headers of its records. */
    private static final int MAX_BYTES = MAX_HELLO_BYTES + 4 * 1024;

    private static final int TIMEOUT_SECONDS = 30;

    private final Outcome outcome;
    private @Nullable Future<?> timeout;
    private @Nullable ByteBuf first;
    private @Nullable String name;
    private boolean sawBytes;
    private boolean sawHello;
    private boolean finished;

    /** Netty closes the channel on a ClientHello that it will not read. That is a refusal, which needs its record. */
    private final ChannelHandler refuseOnClose = new ChannelOutboundHandlerAdapter() {
        @Override
        public void close(ChannelHandlerContext context, ChannelPromise promise) {
            giveUp(context);
            var unused = context.close(promise);
        }
    };

    FirstBytes(Outcome outcome) {
        super(MAX_HELLO_BYTES, 0);
        this.outcome = outcome;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        context.pipeline().addFirst(refuseOnClose);
        timeout = context.executor().schedule(() -> giveUp(context), TIMEOUT_SECONDS, TimeUnit.SECONDS);
        context.read();
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext context) throws Exception {
        if (timeout != null) {
            timeout.cancel(false);
        }
        super.handlerRemoved0(context);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
        sawBytes = true;
        super.channelRead(context, message);
        ByteBuf bytes = first;
        if (bytes == null) {
            if (actualReadableBytes() > MAX_BYTES) {
                giveUp(context);
            }
            return;
        }
        finished = true;
        context.pipeline().remove(refuseOnClose).remove(this);
        if (!sawHello) {
            outcome.onPlain(bytes);
        } else if (name != null) {
            outcome.onTls(spelling(name, bytes), bytes);
        } else {
            bytes.release();
            outcome.onNoName();
        }
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) throws Exception {
        boolean isTls = in.getByte(in.readerIndex()) == TLS_HANDSHAKE;
        if (isTls) {
            super.decode(context, in, out);
        }
        if (sawHello || !isTls) {
            first = in.readBytes(in.readableBytes());
        }
    }

    @Override
    protected void decodeLast(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
        in.skipBytes(in.readableBytes());
    }

    @Override
    protected Future<String> lookup(ChannelHandlerContext context, @Nullable String hostname) {
        sawHello = true;
        name = hostname;
        return context.executor().newSucceededFuture("");
    }

    @Override
    protected void onLookupComplete(ChannelHandlerContext context, String hostname, Future<String> future) {}

    /** Netty gives the name in lower case, in which a secret that it holds could no longer be found and masked. */
    private static String spelling(String name, ByteBuf hello) {
        String text = hello.toString(hello.readerIndex(), Math.min(hello.readableBytes(), MAX_BYTES), US_ASCII);
        int at = text.toLowerCase(Locale.ROOT).indexOf(name);
        return at < 0 ? name : text.substring(at, at + name.length());
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            giveUp(context);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        giveUp(context);
    }

    private void giveUp(ChannelHandlerContext context) {
        if (finished) {
            return;
        }
        finished = true;
        if (sawBytes) {
            outcome.onNoName();
        } else {
            var unused = context.close();
        }
    }
}
