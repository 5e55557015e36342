package dev.mikan.backends.cloudflare;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.spi.BackendContext;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;
import java.util.regex.Pattern;

/** Where the bridge is, with no slash at the end, and the token for it. */
record BridgeAddress(URI base, Optional<String> token) {
    private static final Pattern LOOPBACK = Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|\\[::1]");

    BridgeAddress {
        if ("http".equalsIgnoreCase(base.getScheme())
                && !LOOPBACK.matcher(base.getHost()).matches()) {
            throw new MikanException(
                    Kind.DENIED,
                    "CLOUDFLARE_SANDBOX_URL is plain HTTP to " + base.getHost()
                            + ", which would show commands and secrets to the network. Use https://.");
        }
        if (token.isPresent() && !token.get().matches("[ -~]+")) {
            throw new MikanException(
                    Kind.INVALID,
                    "CLOUDFLARE_SANDBOX_TOKEN holds a line break or a character outside ASCII. Copy it again.");
        }
    }

    static BridgeAddress of(BackendContext context) {
        String url = context.variable("CLOUDFLARE_SANDBOX_URL")
                .orElseThrow(() -> new MikanException(
                        Kind.INVALID,
                        "cloudflare: needs its bridge's address. Set CLOUDFLARE_SANDBOX_URL, such as"
                                + " https://bridge.example.workers.dev."));
        return parse(url, context.variable("CLOUDFLARE_SANDBOX_TOKEN"));
    }

    static BridgeAddress parse(String url, Optional<String> token) {
        try {
            if (url.matches("(?i)https?://[^@?#]+")) {
                URI base = new URI(url.replaceFirst("/+$", ""));
                if (base.getHost() != null && base.getPort() <= 65535) {
                    return new BridgeAddress(base, token);
                }
            }
        } catch (URISyntaxException e) {
            throw malformed();
        }
        throw malformed();
    }

    /** The address is not echoed, since a malformed one may hold a password. */
    private static MikanException malformed() {
        return new MikanException(
                Kind.INVALID,
                "CLOUDFLARE_SANDBOX_URL is not an address such as https://bridge.example.workers.dev. Write it so, with"
                        + " no password or query.");
    }

    boolean isLoopback() {
        return LOOPBACK.matcher(base.getHost()).matches();
    }

    boolean isSecure() {
        return base.getScheme().equalsIgnoreCase("https");
    }

    URI route(String path) {
        return URI.create(base + path);
    }

    URI socketRoute(String path) {
        return URI.create("ws" + route(path).toString().substring("http".length()));
    }

    /** Leaves the token out. */
    @Override
    public String toString() {
        return base.toString();
    }
}
