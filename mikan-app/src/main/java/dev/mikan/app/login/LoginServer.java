package dev.mikan.app.login;

import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.app.wire.WebServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Map;
import java.util.function.Supplier;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.jspecify.annotations.Nullable;

/**
 * Serves the login page, and gives {@code /login} its links. Unless it has joined another web server, it starts one of
 * its own when the first link is asked for; until then it loads and binds nothing.
 */
public final class LoginServer implements LoginLinks, AutoCloseable {
    private final Map<String, String> environment;
    private @Nullable LoginPage page;
    private @Nullable Running running;
    private boolean closed;

    /** Takes {@code LINK_URL}, {@code LINK_PORT} and the OAuth variables from this environment. */
    public LoginServer(Map<String, String> environment) {
        this.environment = Map.copyOf(environment);
    }

    /**
     * Returns the handler for another server's requests under {@code /login}. If {@code LINK_PORT} names a different
     * port, the page is served only there, and the handler answers 404. Either way, a bad set-up is refused now.
     *
     * @param address the other server's address, asked for once it is running
     */
    public synchronized Request.Handler join(int port, Supplier<URI> address) {
        if (LinkAddress.from(environment).port().orElse(port) == port) {
            page = new LoginPage(environment, () -> LinkAddress.reachable(address.get()));
            return page;
        }
        var unused = page();
        return (request, response, callback) -> {
            response.setStatus(404);
            callback.succeeded();
            return true;
        };
    }

    @Override
    public URI issue(Vault vault) {
        return page().issue(vault);
    }

    private synchronized LoginPage page() {
        if (closed) {
            throw new MikanException(Kind.UNAVAILABLE, "mikan is stopping. Send /login again once it is back.");
        }
        if (page == null) {
            running = new Running(environment);
            page = running.page;
        }
        return page;
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (running != null) {
            running.server.close();
            running = null;
        }
    }

    /** A class of its own, so that the web server's classes load only when it is needed. */
    private static final class Running {
        final LoginPage page;
        final WebServer server;

        Running(Map<String, String> environment) {
            LinkAddress address = LinkAddress.from(environment);
            page = new LoginPage(environment, this::ownAddress);
            try {
                server = new WebServer(
                        new InetSocketAddress(address.listenHost(), address.listenPort()), page, new ErrorHandler());
            } catch (IOException e) {
                throw new MikanException(
                        Kind.UNAVAILABLE,
                        "The login page cannot listen on port " + address.listenPort()
                                + ", which is in use or reserved. Set LINK_PORT to a free port.",
                        e);
            }
        }

        private URI ownAddress() {
            return URI.create("http://127.0.0.1:" + server.port());
        }
    }
}
