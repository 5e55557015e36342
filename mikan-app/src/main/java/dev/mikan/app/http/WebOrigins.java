package dev.mikan.app.http;

import dev.mikan.app.http.Problem.Code;
import dev.mikan.internal.util.Text;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** Refuses requests from web pages of other origins. Host cannot be used for this, because of DNS rebinding. */
final class WebOrigins {
    /** It does not match a preview's origin, whose host only ends in localhost. */
    private static final Pattern LOOPBACK = Pattern.compile("https?://(localhost|127\\.0\\.0\\.1|\\[::1])(:\\d{1,5})?");

    private WebOrigins() {}

    /** @param feature what the page wanted to use, for the error */
    static void check(Exchange exchange, Set<String> allowed, String feature) {
        exchange.header("Origin").map(origin -> origin.toLowerCase(Locale.ROOT)).ifPresent(origin -> {
            if (!LOOPBACK.matcher(origin).matches() && !allowed.contains(origin)) {
                throw new Problem(
                        Code.FORBIDDEN,
                        "Pages from " + Text.quoted(origin) + " may not use " + feature
                                + ". Start mikan with --allow-origin.");
            }
        });
    }
}
