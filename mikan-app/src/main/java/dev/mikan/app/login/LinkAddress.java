package dev.mikan.app.login;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.OwnVariables;
import dev.mikan.internal.util.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The login page's address, from {@code LINK_URL} and {@code LINK_PORT}.
 *
 * @param publicUrl has no trailing slash
 */
record LinkAddress(Optional<URI> publicUrl, OptionalInt port) {
    private static final String LOOPBACK = "127.0.0.1";

    /** Used when LINK_URL is set with no port to listen on. It is the default port of {@code mikan serve}. */
    private static final int DEFAULT_PORT = 8181;

    static LinkAddress from(Map<String, String> environment) {
        return new LinkAddress(
                OwnVariables.get(environment, "LINK_URL").map(LinkAddress::parseUrl),
                OwnVariables.get(environment, "LINK_PORT").stream()
                        .mapToInt(LinkAddress::parsePort)
                        .findFirst());
    }

    /** An absolute http or https address, or nothing. */
    static Optional<URI> webUrl(String text) {
        try {
            var url = new URI(text);
            boolean web = "http".equals(url.getScheme()) || "https".equals(url.getScheme());
            return web && url.getHost() != null && url.getUserInfo() == null && url.getFragment() == null
                    ? Optional.of(url)
                    : Optional.empty();
        } catch (URISyntaxException e) {
            return Optional.empty();
        }
    }

    static boolean isLoopback(URI url) {
        return url.getHost().matches("(?i)localhost|127(\\.\\d+){3}|\\[::1\\]");
    }

    /** Replaces a wildcard address, such as 0.0.0.0, with loopback, so that a local browser can open it. */
    static URI reachable(URI server) {
        return server.getHost().matches("0\\.0\\.0\\.0|\\[[0:]+\\]")
                ? URI.create("http://" + LOOPBACK + ":" + server.getPort())
                : server;
    }

    /** The address for the page's own server: every interface only if LINK_PORT and a public LINK_URL are both set. */
    String listenHost() {
        return port.isPresent() && publicUrl.filter(url -> !isLoopback(url)).isPresent() ? "0.0.0.0" : LOOPBACK;
    }

    /** The port for the page's own server; 0 is any free port. */
    int listenPort() {
        return port.orElse(publicUrl
                .map(url -> isLoopback(url) && url.getPort() > 0 ? url.getPort() : DEFAULT_PORT)
                .orElse(0));
    }

    private static URI parseUrl(String text) {
        return webUrl(text.replaceFirst("/+$", ""))
                .filter(url -> url.getQuery() == null)
                .orElseThrow(
                        () -> new MikanException(
                                Kind.INVALID,
                                "LINK_URL must be the address at which browsers reach mikan, such as https://mikan.example.com."));
    }

    private static int parsePort(String text) {
        if (!text.matches("\\d{1,5}") || Integer.parseInt(text) > 65_535) {
            throw new MikanException(
                    Kind.INVALID, "LINK_PORT is " + Text.quoted(text) + ", but it must be a port, such as 8182.");
        }
        return Integer.parseInt(text);
    }
}
