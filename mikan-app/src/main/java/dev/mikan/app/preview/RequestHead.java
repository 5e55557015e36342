package dev.mikan.app.preview;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.mikan.app.login.LoginServer;
import dev.mikan.app.wire.OwnTokens;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;

/**
 * A visitor's request line and headers, as the server in the sandbox gets them. They look like those of a browser that has
 * opened {@code http://localhost:PORT}, which development servers accept with no flag. Another site's {@code Origin} stays
 * as it is, so their checks still refuse it. mikan's own credentials are left out.
 */
final class RequestHead {
    /** A proxy in front of mikan adds these. Frameworks would compare them with Host or Origin, and refuse. */
    private static final Pattern FROM_FRONT_PROXY = Pattern.compile("forwarded|x-forwarded-.*|x-real-ip");

    private final Request request;
    private final String publicOrigin;
    private final String localHost;
    private final OwnTokens tokens;

    RequestHead(Request request, String publicOrigin, int port, OwnTokens tokens) {
        this.request = request;
        this.publicOrigin = publicOrigin;
        this.localHost = port == 80 ? "localhost" : "localhost:" + port;
        this.tokens = tokens;
    }

    /** No other upgrade is passed on: through one to HTTP/2, requests would get past this class. */
    static boolean asksForWebSocket(Request request) {
        HttpFields headers = request.getHeaders();
        return request.getMethod().equals("GET")
                && !hasBody(request)
                && headers.contains(HttpHeader.UPGRADE, "websocket")
                && headers.contains(HttpHeader.CONNECTION, "upgrade");
    }

    static boolean hasBody(Request request) {
        return request.getLength() > 0 || isChunked(request);
    }

    static boolean isChunked(Request request) {
        return request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING);
    }

    /** Jetty has already refused line breaks and other control characters in all that is copied here. */
    byte[] toBytes() {
        HttpFields.Mutable headers = HttpFields.build().add("Host", localHost);
        for (HttpField field : HopByHop.without(request.getHeaders())) {
            translate(field).ifPresent(value -> headers.add(field.getName(), value));
        }
        if (isChunked(request)) {
            headers.add("Transfer-Encoding", "chunked");
        } else if (request.getHeaders().contains(HttpHeader.CONTENT_LENGTH)) {
            headers.add("Content-Length", request.getLength());
        }
        if (asksForWebSocket(request)) {
            headers.add("Connection", "Upgrade").add("Upgrade", "websocket");
        } else {
            headers.add("Connection", "close");
        }
        // Jetty decodes the target as UTF-8, and the headers as ISO-8859-1.
        String target = new String(request.getHttpURI().getPathQuery().getBytes(UTF_8), ISO_8859_1);
        var head = new StringBuilder(request.getMethod() + " " + target + " HTTP/1.1\r\n");
        headers.forEach(field -> head.append(field.getName() + ": " + field.getValue() + "\r\n"));
        return head.append("\r\n").toString().getBytes(ISO_8859_1);
    }

    /** The value to send, or nothing to leave the header out. */
    private Optional<String> translate(HttpField field) {
        String value = field.getValue();
        return switch (field.getLowerCaseName()) {
            case "host", "expect" -> Optional.empty();
            case "authorization" -> tokens.isIn(value) ? Optional.empty() : Optional.of(value);
            case "cookie" -> withoutLoginCookie(value);
            case "origin" -> Optional.of(isOwnOrigin(value) ? "http://" + localHost : value);
            case "referer" ->
                Optional.of(
                        value.startsWith(publicOrigin + "/")
                                ? "http://" + localHost + value.substring(publicOrigin.length())
                                : value);
            default ->
                FROM_FRONT_PROXY.matcher(field.getLowerCaseName()).matches() ? Optional.empty() : Optional.of(value);
        };
    }

    /**
     * A page that sends no referrer posts its forms with the origin "null", which Django and Rails refuse. No page can set
     * Sec-Fetch-Site, so that header tells such a form from another site's.
     */
    private boolean isOwnOrigin(String origin) {
        return origin.equalsIgnoreCase(publicOrigin)
                || (origin.equals("null")
                        && "same-origin".equals(request.getHeaders().get("Sec-Fetch-Site")));
    }

    private static Optional<String> withoutLoginCookie(String cookies) {
        String others = Stream.of(cookies.split(";", -1))
                .filter(cookie -> !cookie.strip().startsWith(LoginServer.COOKIE + "="))
                .collect(joining(";"))
                .strip();
        return others.isEmpty() ? Optional.empty() : Optional.of(others);
    }
}
