package dev.mikan.gateway.http;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.time.InstantSource;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Serves the connections whose requests the gateway reads. One serves all sandboxes, on any number of event loops.
 *
 * <p>Call its methods on the guest channel's event loop. That channel must be a {@code DuplexChannel} with an empty
 * pipeline, that reads only when asked and allows half-closure. {@code first} holds the bytes that were already read
 * from it, and is released here.
 */
public final class HttpProxy {
    private final TlsContexts contexts;
    private final Timeouts timeouts;
    private final AtomicLong heldBytes = new AtomicLong();
    private final Map<EgressControl, BufferBudget> budgets = Collections.synchronizedMap(new WeakHashMap<>());

    /** The authority is asked for when a host needs a certificate, and never on an event loop. */
    public HttpProxy(Supplier<Authority> authority) {
        this(authority, Timeouts.DEFAULT);
    }

    HttpProxy(Supplier<Authority> authority, Timeouts timeouts) {
        this.contexts = new TlsContexts(authority, InstantSource.system());
        this.timeouts = timeouts;
    }

    /** Serves plain HTTP. Each request goes to the host that it names, and no secret is put in. */
    public void servePlain(Channel guest, ByteBuf first, int port, Outbound outbound) {
        Link link = link(guest, outbound);
        link.enter(new Http1Relay(link, new RequestGuard(outbound.control(), null, port), outbound, null));
        guest.pipeline().fireChannelRead(first);
    }

    /** Ends the TLS of a connection to {@code host}, and puts the secrets that are bound to it into its requests. */
    public void serveTls(Channel guest, ByteBuf first, String host, int port, EgressPolicy policy, Outbound outbound) {
        new TlsHandshakes(link(guest, outbound), contexts, host, port, policy, outbound).start(first);
    }

    /** The memory that all connections count against their budgets. */
    long heldBytes() {
        return heldBytes.get();
    }

    private Link link(Channel guest, Outbound outbound) {
        return new Link(
                guest, budgets.computeIfAbsent(outbound.control(), sandbox -> new BufferBudget(heldBytes)), timeouts);
    }
}
