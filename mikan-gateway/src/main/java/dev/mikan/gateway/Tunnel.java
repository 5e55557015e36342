package dev.mikan.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import java.util.concurrent.TimeUnit;

/**
 * Passes bytes both ways between a guest and a server, unread.
 *
 * <p>One side is read only when the other has taken all that came before. The end of one direction is passed on, and
 * the other goes on; when both have ended, both channels close. If the server's connection breaks, the guest gets what
 * the server had sent, which may say why, and then a reset. It never gets an end that looks whole.
 */
final class Tunnel {
    /** A channel is writable only while nothing waits in it. */
    private static final WriteBufferWaterMark NOTHING_WAITS = new WriteBufferWaterMark(1, 1);

    /** How long a guest has to read the last bytes of a broken connection. */
    private static final int LAST_BYTES_SECONDS = 2;

    private final GuestChannel guest;
    private final Direction up;
    private final Direction down;
    private int endsPassedOn;
    private boolean broken;

    private Tunnel(GuestChannel guest, DuplexChannel server) {
        this.guest = guest;
        up = new Direction(guest, server);
        down = new Direction(server, guest);
    }

    /** Both channels have empty pipelines, and the server's is closed with the guest's. */
    static void open(GuestChannel guest, ByteBuf first, Channel server) {
        var tunnel = new Tunnel(guest, (DuplexChannel) server);
        // After a failed write, what the server sent before can still be read.
        server.config().setAutoClose(false).setWriteBufferWaterMark(NOTHING_WAITS);
        guest.config().setWriteBufferWaterMark(NOTHING_WAITS);
        guest.pipeline().addLast(tunnel.up);
        server.pipeline().addLast(tunnel.down);
        tunnel.up.pass(first);
        tunnel.up.readMore();
        tunnel.down.readMore();
    }

    private void onBroken() {
        if (!guest.isOpen()) {
            return;
        }
        if (!broken) {
            broken = true;
            var limit = guest.eventLoop().schedule(guest::reset, LAST_BYTES_SECONDS, TimeUnit.SECONDS);
            guest.closeFuture().addListener(closed -> limit.cancel(false));
        }
        if (down.ended) {
            guest.resetWhenSent();
        }
    }

    private final class Direction extends ChannelInboundHandlerAdapter {
        private final Channel from;
        private final DuplexChannel to;
        private final ChannelFutureListener breakOnFailure = written -> {
            if (!written.isSuccess()) {
                onBroken();
            }
        };

        private boolean ended;

        Direction(Channel from, DuplexChannel to) {
            this.from = from;
            this.to = to;
        }

        void pass(Object bytes) {
            to.writeAndFlush(bytes).addListener(breakOnFailure);
        }

        void readMore() {
            if (!ended && to.isWritable()) {
                from.read();
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            pass(bytes);
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            readMore();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            (equals(up) ? down : up).readMore();
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (!(event instanceof ChannelInputShutdownEvent) || ended) {
                return;
            }
            ended = true;
            if (broken) {
                onBroken();
                return;
            }
            to.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(breakOnFailure).addListener(written -> {
                if (written.isSuccess()) {
                    to.shutdownOutput().addListener(breakOnFailure).addListener(shut -> onEndPassedOn());
                }
            });
        }

        private void onEndPassedOn() {
            if (++endsPassedOn == 2 && !broken) {
                var unused = guest.close();
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            onBroken();
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            ended = true;
            onBroken();
        }
    }
}
