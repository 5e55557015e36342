package dev.mikan.app.preview;

import static java.util.stream.Collectors.joining;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;

/**
 * The headers of a server in a sandbox, as the visitor gets them. That server is untrusted, so those that would act beyond
 * the preview's own origin are removed. Its addresses on localhost become the preview's.
 */
final class ResponseHeaders {
    private static final Pattern LOCAL_URL = Pattern.compile(
            "(?i)(?:http:)?//(?:localhost|127\\.0\\.0\\.1|0\\.0\\.0\\.0|\\[::1?])(?::(\\d{1,5}))?(?=[/?#]|$)");

    /** A proxy in front of mikan obeys these, and would answer with one of its own files or routes. */
    private static final Pattern FOR_FRONT_PROXY =
            Pattern.compile("x-accel-(?!buffering$).*|x-sendfile.*|x-lighttpd-.*|x-reproxy-.*");

    private static final Pattern COOKIE_DOMAIN = Pattern.compile("(?i)\\s*domain\\s*(=.*)?", Pattern.DOTALL);

    private final String publicOrigin;
    private final int port;

    ResponseHeaders(String publicOrigin, int port) {
        this.publicOrigin = publicOrigin;
        this.port = port;
    }

    /** Keeps the link from other sites and from search engines, and switches off {@code document.domain}. */
    static void addProtection(HttpFields.Mutable headers) {
        headers.put("Referrer-Policy", "no-referrer")
                .put("X-Robots-Tag", "noindex, nofollow")
                .put("Origin-Agent-Cluster", "?1");
    }

    void copy(HttpFields from, HttpFields.Mutable to) {
        for (HttpField field : HopByHop.without(from)) {
            translate(field).ifPresent(value -> to.add(field.getName(), value));
        }
        addProtection(to);
    }

    /** The value to send, or nothing to leave the header out. */
    private Optional<String> translate(HttpField field) {
        String value = field.getValue();
        return switch (field.getLowerCaseName()) {
            // Jetty writes the date. Clear-Site-Data deletes a whole domain's cookies, and Alt-Svc names another
            // server.
            case "date", "clear-site-data", "alt-svc" -> Optional.empty();
            case "location", "content-location", "access-control-allow-origin" -> Optional.of(toPublic(value));
            case "set-cookie" -> Optional.of(withoutDomain(value));
            default ->
                FOR_FRONT_PROXY.matcher(field.getLowerCaseName()).matches() ? Optional.empty() : Optional.of(value);
        };
    }

    private String toPublic(String url) {
        Matcher local = LOCAL_URL.matcher(url);
        return local.lookingAt() && port == (local.group(1) == null ? 80 : Integer.parseInt(local.group(1)))
                ? publicOrigin + url.substring(local.end())
                : url;
    }

    /** With a Domain, a cookie would reach the other previews, and mikan's login page if that is on the same domain. */
    private static String withoutDomain(String cookie) {
        String[] parts = cookie.split(";", -1);
        Stream<String> attributes =
                Stream.of(parts).skip(1).filter(COOKIE_DOMAIN.asMatchPredicate().negate());
        return Stream.concat(Stream.of(parts[0]), attributes).collect(joining(";"));
    }
}
