package dev.mikan.app.login;

import static java.util.Objects.requireNonNull;

import dev.mikan.Egress;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.app.wire.WebServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/**
 * Serves the login page, and gives {@code /login} its links. Unless it has joined another web server, it starts one of
 * its own when the first link is asked for; until then it binds nothing.
 */
public final class LoginServer implements LoginLinks, AutoCloseable {
    /** The name of the login page's only cookie. */
    public static final String COOKIE = BrowserSecurity.BROWSER;

    private final Map<String, String> environment;
    private @Nullable LoginPage page;
    private volatile @Nullable WebServer server;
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
            page = newPage(() -> LinkAddress.reachable(address.get()));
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

    @Override
    public URI issue(Vault vault, Egress egress) {
        return page().issue(vault, egress);
    }

    @Override
    public URI issue(Vault vault, Egress egress, Delivery delivery) {
        return page().issue(vault, egress, delivery);
    }

    private synchronized LoginPage page() {
        if (closed) {
            throw new MikanException(Kind.UNAVAILABLE, "mikan is stopping. Send /login again once it is back.");
        }
        if (page == null) {
            LoginPage own = newPage(() ->
                    URI.create("http://127.0.0.1:" + requireNonNull(server).port()));
            server = listen(own);
            page = own;
        }
        return page;
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (server != null) {
            server.close();
        }
    }

    private LoginPage newPage(Supplier<URI> ownAddress) {
        Optional<URI> publicUrl = LinkAddress.from(environment).publicUrl();
        return new LoginPage(
                () -> publicUrl.orElseGet(ownAddress), OAuthServices.from(environment), InstantSource.system());
    }

    private WebServer listen(LoginPage handler) {
        LinkAddress address = LinkAddress.from(environment);
        try {
            return new WebServer(
                    new InetSocketAddress(address.listenHost(), address.listenPort()),
                    handler,
                    handler::answerMalformed);
        } catch (IOException e) {
            throw new MikanException(
                    Kind.UNAVAILABLE,
                    "The login page cannot listen on port " + address.listenPort()
                            + ", which is in use or reserved. Set LINK_PORT to a free port.",
                    e);
        }
    }
}
