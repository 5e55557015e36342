package dev.mikan.app.preview;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;

/** The headers that describe one connection or its framing, which a proxy writes anew for the next. */
final class HopByHop {
    private static final Set<String> NAMES = Set.of(
            "connection",
            "content-length",
            "http2-settings",
            "keep-alive",
            "proxy-authenticate",
            "proxy-authorization",
            "proxy-connection",
            "te",
            "trailer",
            "transfer-encoding",
            "upgrade");

    private HopByHop() {}

    /** All other headers, in their order. */
    static List<HttpField> without(HttpFields headers) {
        var dropped = new HashSet<>(NAMES);
        for (String value : headers.getValuesList(HttpHeader.CONNECTION)) {
            for (String name : value.split(",", -1)) {
                dropped.add(name.strip().toLowerCase(Locale.ROOT));
            }
        }
        return headers.stream()
                .filter(field -> !dropped.contains(field.getLowerCaseName()))
                .toList();
    }
}
