package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.SslClientHelloHandler;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the application protocols that a ClientHello offers. It keeps the bytes, for the handler that replaces it. */
final class AlpnReader extends SslClientHelloHandler<Void> {
    private static final int MAX_HELLO_BYTES = 64 * 1024;
    private static final int VERSION_AND_RANDOM_BYTES = 34;
    private static final int ALPN_EXTENSION = 16;

    private final Promise<List<String>> offered;
    private @Nullable Promise<Void> replaced;

    AlpnReader(Promise<List<String>> offered) {
        super(MAX_HELLO_BYTES);
        this.offered = offered;
    }

    @Override
    protected Future<Void> lookup(ChannelHandlerContext ctx, @Nullable ByteBuf hello) {
        try {
            if (hello == null) {
                offered.tryFailure(new IllegalArgumentException("No ClientHello"));
            } else {
                offered.trySuccess(protocols(hello.duplicate()));
            }
        } catch (IndexOutOfBoundsException e) {
            offered.tryFailure(e);
        }
        // While this is not complete, the superclass reads no further.
        replaced = ctx.executor().newPromise();
        return replaced;
    }

    /** The superclass keeps the ClientHello until the lookup is complete. */
    @Override
    protected void handlerRemoved0(ChannelHandlerContext ctx) throws Exception {
        if (replaced != null) {
            replaced.cancel(false);
        }
        super.handlerRemoved0(ctx);
    }

    @Override
    protected void onLookupComplete(ChannelHandlerContext ctx, Future<Void> lookup) {}

    private static List<String> protocols(ByteBuf hello) {
        hello.skipBytes(VERSION_AND_RANDOM_BYTES);
        hello.skipBytes(hello.readUnsignedByte()); // session
        hello.skipBytes(hello.readUnsignedShort()); // cipher suites
        hello.skipBytes(hello.readUnsignedByte()); // compression methods
        var protocols = new ArrayList<String>();
        ByteBuf extensions = hello.isReadable() ? hello.readSlice(hello.readUnsignedShort()) : hello;
        while (extensions.isReadable()) {
            int type = extensions.readUnsignedShort();
            ByteBuf content = extensions.readSlice(extensions.readUnsignedShort());
            if (type == ALPN_EXTENSION) {
                for (content.skipBytes(Short.BYTES); content.isReadable(); ) {
                    protocols.add(content.readString(content.readUnsignedByte(), ISO_8859_1));
                }
            }
        }
        return protocols;
    }
}
