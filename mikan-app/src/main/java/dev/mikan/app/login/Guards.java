package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.util.Hex;
import java.net.URI;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpCookie;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/**
 * What the browser is told to refuse, and how a request proves that it comes from the page itself.
 *
 * <p>Knowing a link is not proof enough. Otherwise someone could have another person's browser sign in through their
 * own link, and so collect that person's token.
 */
final class Guards {
    /** The name of the cookie that tells browsers apart, and of the form field that repeats it. */
    static final String BROWSER = "mikan-browser";

    private static final Pattern BROWSER_ID = Pattern.compile("[0-9a-f]{32}");

    private Guards() {}

    static void protect(Response response) {
        response.getHeaders()
                .put(
                        "Content-Security-Policy",
                        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none';"
                                + " frame-ancestors 'none'")
                .put("Referrer-Policy", "no-referrer")
                .put("Cache-Control", "no-store")
                .put("X-Content-Type-Options", "nosniff")
                .put("X-Frame-Options", "DENY")
                .put("Cross-Origin-Opener-Policy", "same-origin")
                .put("Cross-Origin-Resource-Policy", "same-origin")
                .put("X-Robots-Tag", "noindex, nofollow");
    }

    /** The browser's id, if it sent one. */
    static Optional<String> browser(Request request) {
        return Request.getCookies(request).stream()
                .filter(cookie -> cookie.getName().equals(BROWSER))
                .map(HttpCookie::getValue)
                .findFirst()
                .filter(BROWSER_ID.asMatchPredicate());
    }

    /** The browser's id, which it is given if it has none. Lax, so that it returns with the provider's redirect. */
    static String identify(Request request, Response response, URI page) {
        return browser(request).orElseGet(() -> {
            String id = Hex.random(16);
            response.getHeaders()
                    .put(
                            "Set-Cookie",
                            BROWSER + "=" + id + "; Path=" + page.getRawPath() + "; HttpOnly; SameSite=Lax"
                                    + (page.getScheme().equals("https") ? "; Secure" : ""));
            return id;
        });
    }

    /**
     * Whether the headers leave it possible that the page sent this. They cannot prove it: over plain HTTP browsers
     * send no Sec-Fetch-Site, and with no referrer their Origin is "null".
     */
    static boolean mayBeSameOrigin(Request request, URI page) {
        String site = request.getHeaders().get("Sec-Fetch-Site");
        String origin = request.getHeaders().get("Origin");
        if (site != null) {
            return site.equals("same-origin");
        }
        return origin == null
                || origin.equals("null")
                || origin.equalsIgnoreCase(page.getScheme() + "://" + page.getRawAuthority());
    }

    /** Compares in constant time. */
    static boolean same(String secret, String offered) {
        return MessageDigest.isEqual(secret.getBytes(UTF_8), offered.getBytes(UTF_8));
    }
}
