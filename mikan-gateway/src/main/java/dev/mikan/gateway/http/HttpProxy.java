package dev.mikan.gateway.http;

import dev.mikan.internal.egress.EgressPolicy;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.function.Supplier;

/** Serves the connections whose requests the gateway reads. For now it closes each of them. */
public final class HttpProxy {
    public HttpProxy(Supplier<Authority> authority) {}

    public void servePlain(Channel guest, ByteBuf first, int port, Outbound outbound) {
        first.release();
        guest.close();
    }

    public void serveTls(Channel guest, ByteBuf first, String host, int port, EgressPolicy policy, Outbound outbound) {
        first.release();
        guest.close();
    }
}
