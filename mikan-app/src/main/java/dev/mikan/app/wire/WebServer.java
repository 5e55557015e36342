package dev.mikan.app.wire;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Executors;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** A running Jetty. Each request gets a virtual thread, so handlers may block. */
public final class WebServer implements AutoCloseable {
    /** How long a connection may be idle between requests, and how long a read or a write may stall. */
    public static final Duration IDLE_TIMEOUT = Duration.ofMinutes(2);

    private final ServerConnector connector;

    /** Starts listening. {@code errors} answers what Jetty refuses by itself, such as a malformed request line. */
    public WebServer(InetSocketAddress address, Handler handler, Request.Handler errors) throws IOException {
        var threads = new QueuedThreadPool(16, 4);
        threads.setName("mikan-http");
        threads.setReservedThreads(0);
        threads.setVirtualThreadsExecutor(Executors.newVirtualThreadPerTaskExecutor());
        var server = new Server(threads);
        server.setHandler(new EarlyReplyHandler(handler));
        server.setErrorHandler(errors);
        var http = new HttpConfiguration();
        // An id may hold '%', ';' or '\'. This is safe because handlers match the raw path and never map it to a file.
        http.setUriCompliance(UriCompliance.UNSAFE);
        http.setRequestHeaderSize(32 << 10);
        // Room for the most that a preview passes on. Jetty takes the larger buffer only when it needs it.
        http.setMaxResponseHeaderSize(64 << 10);
        // Otherwise Jetty reuses an earlier header of the connection whose value differs only in case.
        http.setHeaderCacheCaseSensitive(true);
        http.setSendServerVersion(false);
        connector = new ServerConnector(server, 1, 1, new HttpConnectionFactory(http));
        connector.setHost(address.getHostString());
        connector.setPort(address.getPort());
        connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
        connector.setAcceptQueueSize(1024);
        connector.open();
        server.addConnector(connector);
        LifeCycle.start(server);
    }

    /** The port that was bound. */
    public int port() {
        return connector.getLocalPort();
    }

    @Override
    public void close() {
        LifeCycle.stop(connector.getServer());
    }
}
