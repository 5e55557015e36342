package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Sends CONNECT to a proxy and reads its reply. A server that speaks first may have its greeting in the same packet.
 * This handler then stays until the channel's next owner asks to read, and gives it those bytes. Netty's own handler
 * would pass them on unasked, to an empty pipeline.
 */
final class ProxyHandshake extends ChannelDuplexHandler {
    private static final int MAX_REPLY_BYTES = 16 * 1024;
    private static final Pattern STATUS = Pattern.compile("HTTP/1\\.[01] ([0-9]{3})");

    private final Promise<Channel> opened;

    /** One character for each byte. */
    private final StringBuilder received = new StringBuilder();

    private ProxyHandshake(Promise<Channel> opened) {
        this.opened = opened;
    }

    /** A failure's message holds no text of the proxy's. The caller closes the channel. */
    static Future<Channel> start(Channel proxy, String request) {
        Promise<Channel> opened = proxy.eventLoop().newPromise();
        proxy.pipeline().addLast(new ProxyHandshake(opened));
        var unused = proxy.writeAndFlush(Unpooled.copiedBuffer(request, ISO_8859_1), proxy.voidPromise());
        proxy.read();
        return opened;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        var bytes = (ByteBuf) message;
        received.append(bytes.toString(ISO_8859_1));
        bytes.release();
        int end = received.indexOf("\r\n\r\n");
        if (end < 0 && received.length() <= MAX_REPLY_BYTES) {
            context.read();
            return;
        }
        Matcher status = STATUS.matcher(received);
        if (end < 0 || !status.lookingAt()) {
            fail("mikan's proxy did not answer in HTTP");
        } else if (!status.group(1).startsWith("2")) {
            fail("mikan's proxy answered " + status.group(1));
        } else {
            received.delete(0, end + 4);
            if (received.isEmpty()) {
                context.pipeline().remove(this);
            }
            opened.trySuccess(context.channel());
        }
    }

    @Override
    public void read(ChannelHandlerContext context) {
        if (!opened.isSuccess()) {
            context.read();
            return;
        }
        // Not from within read(): a caller does not expect its answer before the call returns.
        context.executor().execute(() -> {
            if (context.isRemoved()) {
                return;
            }
            var pipeline = context.pipeline().remove(this);
            pipeline.fireChannelRead(Unpooled.copiedBuffer(received, ISO_8859_1));
            pipeline.fireChannelReadComplete();
        });
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            fail("mikan's proxy closed the connection");
        }
        context.fireUserEventTriggered(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail("mikan's proxy closed the connection");
        context.fireChannelInactive();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (opened.isSuccess()) {
            context.fireExceptionCaught(cause);
        } else {
            fail("the connection to mikan's proxy failed");
        }
    }

    private void fail(String why) {
        if (!opened.isDone()) {
            opened.tryFailure(new IOException(why));
        }
    }
}
