package dev.mikan.gateway;

import dev.mikan.gateway.http.Authority;
import dev.mikan.gateway.http.HttpProxy;
import dev.mikan.internal.egress.EgressControl;
import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The threads and the counts that all sandboxes of one gateway share. Each thread is a daemon, started when needed. */
final class SharedResources {
    private static final int MAX_LOOPS = Math.clamp(Runtime.getRuntime().availableProcessors(), 2, 4);

    private final Supplier<Authority> authority;
    private final Optional<ParentProxy> proxy;
    private final HostNetwork host;

    /** Not a Netty group: its shutdown starts a thread that keeps the JVM alive for a second. */
    private final List<EventLoop> loops = new ArrayList<>();

    private final ThreadFactory loopThreads = new DefaultThreadFactory("mikan-gateway", true);
    private final ExecutorService lookupThreads =
            Executors.newCachedThreadPool(new DefaultThreadFactory("mikan-gateway-lookup", true));
    private final Set<Router> routers = ConcurrentHashMap.newKeySet();
    private final AtomicInteger connections = new AtomicInteger();
    private final AtomicLong heldBytes = new AtomicLong();
    private int nextLoop;
    private @Nullable HttpProxy http;

    SharedResources(Supplier<Authority> authority, Optional<ParentProxy> proxy, HostNetwork host) {
        this.authority = authority;
        this.proxy = proxy;
        this.host = host;
    }

    /** The gateway calls this and {@link #close} under its lock. */
    Router newRouter(NameAddresses addresses, EgressControl control) {
        if (nextLoop == loops.size()) {
            loops.add(new SingleThreadIoEventLoop(null, loopThreads, NioIoHandler.newFactory()));
        }
        var router = new Router(this, new FairExecutor(loops.get(nextLoop)), addresses, control);
        nextLoop = (nextLoop + 1) % MAX_LOOPS;
        routers.add(router);
        return router;
    }

    void forget(Router router) {
        routers.remove(router);
    }

    SandboxMemory newMemory() {
        return new SandboxMemory(heldBytes);
    }

    Dialer newDialer(FairExecutor executor, SandboxMemory memory) {
        return new Dialer(executor.loop(), new HostLookups(executor, lookupThreads), memory, proxy, host);
    }

    AtomicInteger connections() {
        return connections;
    }

    /** Made at first use, since passing TLS through needs none of it. */
    synchronized HttpProxy http() {
        if (http == null) {
            http = new HttpProxy(authority);
        }
        return http;
    }

    /** Resets every connection, and lets the threads end. It does not wait. */
    void close() {
        List.copyOf(routers).forEach(Router::close);
        lookupThreads.shutdownNow();
        for (EventLoop loop : loops) {
            var unused = loop.shutdownGracefully(0, 2, TimeUnit.SECONDS);
        }
    }
}
