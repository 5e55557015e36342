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
 * The login page's security headers and its protection against cross-site requests.
 *
 * <p>Knowing a link is not enough to post to it. Otherwise an attacker could make a victim's browser sign in through
 * the attacker's link, and so collect the victim's token.
 */
final class BrowserSecurity {
    /** The name of the cookie that tells browsers apart, and of the form field that repeats it. */
    static final String BROWSER = "mikan-browser";

    private static final Pattern BROWSER_ID = Pattern.compile("[0-9a-f]{32}");

    private BrowserSecurity() {}

    static void setHeaders(Response response) {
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

    /** The browser's id; sets the cookie if there is none. SameSite is Lax, so that an OAuth redirect carries it. */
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
     * False if the headers show a cross-site request. True proves nothing: over plain HTTP browsers send no Sec-Fetch-
     * Site, and with no referrer their Origin is "null".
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
    static boolean secretsEqual(String secret, String offered) {
        return MessageDigest.isEqual(secret.getBytes(UTF_8), offered.getBytes(UTF_8));
    }
}
