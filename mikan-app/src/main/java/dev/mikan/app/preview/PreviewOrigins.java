package dev.mikan.app.preview;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.net.URI;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpURI;

/**
 * Which host names are previews', and what their links are. A preview's host is its secret under {@code localhost}, or
 * under the operator's domain. Both are always recognised, so that a link made before the domain was set never leads to the
 * API.
 */
public final class PreviewOrigins {
    /** Links of the form {@code http://SECRET.localhost:PORT/}. */
    public static final PreviewOrigins LOCALHOST = new PreviewOrigins(Optional.empty());

    private static final String LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?";
    private static final Pattern TEMPLATE =
            Pattern.compile("(https?)://\\*\\.((?:" + LABEL + "\\.)*(?=[a-z])" + LABEL + ")(?::([1-9]\\d{0,4}))?/?");

    private static final Pattern SECRET_IN_HOST = Pattern.compile("(?i)(?<![0-9a-f])[0-9a-f]{32}(?=\\.)");

    private final Optional<Domain> domain;

    /** It also matches a secret with more before it, as in the PORT-ID of an E2B sandbox. No route may answer there. */
    private final Pattern hosts;

    /** @param port with its colon, or empty for the scheme's usual one */
    private record Domain(String scheme, String name, String port) {
        String origin(String secret) {
            return scheme + "://" + secret + "." + name + port;
        }
    }

    /** The preview that a request names, and the origin by which its browser knows it. */
    record Match(String secret, String origin) {
        @Override
        public String toString() {
            return "a preview's origin";
        }
    }

    private PreviewOrigins(Optional<Domain> domain) {
        this.domain = domain;
        String own = domain.map(each -> Pattern.quote(each.name()) + "|").orElse("");
        hosts = Pattern.compile("((?:.*[.-])?[0-9a-f]{32})\\.(" + own + "localhost)\\.?");
    }

    /** Reads a template such as {@code https://*.example.com}. */
    public static PreviewOrigins parse(String template) {
        Matcher parts = TEMPLATE.matcher(template.toLowerCase(Locale.ROOT));
        if (!parts.matches() || Integer.parseInt(Objects.requireNonNullElse(parts.group(3), "1")) > 65_535) {
            throw new MikanException(
                    Kind.INVALID,
                    "--preview-url needs a scheme and a domain that begins with *, such as 'https://*.example.com'.");
        }
        String usual = parts.group(1).equals("https") ? "443" : "80";
        String port = Objects.requireNonNullElse(parts.group(3), usual);
        return new PreviewOrigins(
                Optional.of(new Domain(parts.group(1), parts.group(2), port.equals(usual) ? "" : ":" + port)));
    }

    /** Hides the secret of any preview's host in this text. Jetty's warnings quote the hosts of malformed requests. */
    public static String withoutSecrets(String text) {
        return SECRET_IN_HOST.matcher(text).replaceAll("***");
    }

    /** The link to a preview of a server that listens on this port. */
    public URI link(String secret, int port) {
        return URI.create(domain.orElseGet(() -> localhost(port)).origin(secret) + "/");
    }

    /** What follows the secret and its dot in a link's host, with the port. */
    public String suffix(int port) {
        Domain used = domain.orElseGet(() -> localhost(port));
        return used.name() + used.port();
    }

    /** Empty if the request is for mikan itself. */
    Optional<Match> match(HttpURI uri) {
        Matcher host =
                hosts.matcher(Objects.requireNonNullElse(uri.getHost(), "").toLowerCase(Locale.ROOT));
        if (!host.matches()) {
            return Optional.empty();
        }
        // Under localhost the request's port counts, because a tunnel may lead here from another one.
        Domain used = domain.filter(own -> own.name().equals(host.group(2))).orElseGet(() -> localhost(uri.getPort()));
        return Optional.of(new Match(host.group(1), used.origin(host.group(1))));
    }

    private static Domain localhost(int port) {
        return new Domain("http", "localhost", port <= 0 || port == 80 ? "" : ":" + port);
    }
}
