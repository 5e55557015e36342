package dev.mikan.gateway.http;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;

/** The way out for one connection of a guest. Use it only on that connection's event loop. */
public interface Outbound {
    EgressControl control();

    /**
     * Connects to a host, if the policy allows it and its address is public or named in the settings. From then on, the
     * guest's connection is reset if the host stops being allowed. The channel is on the guest's event loop, has an empty
     * pipeline, reads only when asked, allows half-closure, and is closed with the guest's.
     *
     * @param host as the guest spelt it
     * @return fails with a {@link RefusedException}, which has been recorded already
     */
    Future<Channel> connect(EgressPolicy policy, String host, int port);
}
