package dev.mikan.app.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.net.URLDecoder;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a URL's path segments and query, and refuses malformed UTF-8. A lenient decoder would turn every malformed
 * byte into the same character, or drop what follows a ';', so that two different ids would name one conversation.
 */
public final class StrictUrlDecoder {
    private StrictUrlDecoder() {}

    /** Each parameter as a string, or as a list of strings if it is one of {@code lists}. */
    public static Map<String, Object> query(@Nullable String query, List<String> lists) {
        var given = new HashMap<String, List<String>>();
        for (String pair :
                query == null ? new String[0] : query.replace('+', ' ').split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (!pair.isEmpty()) {
                given.computeIfAbsent(decode(parts[0]), name -> new ArrayList<>())
                        .add(parts.length > 1 ? decode(parts[1]) : "");
            }
        }
        var parameters = new HashMap<String, Object>();
        given.forEach((name, values) -> {
            if (values.size() > 1 && !lists.contains(name)) {
                throw new MikanException(Kind.INVALID, "The query has " + Text.quoted(name) + " twice. Send it once.");
            }
            parameters.put(name, lists.contains(name) ? values : values.getFirst());
        });
        return parameters;
    }

    public static String decode(String encoded) {
        // Jetty has already replaced each malformed byte that was not percent-encoded with U+FFFD.
        if (encoded.indexOf('\ufffd') >= 0) {
            throw malformed();
        }
        try {
            // In Latin-1 each character is one byte, so URLDecoder leaves the UTF-8 to the strict decoder.
            String bytes = new String(encoded.replace("+", "%2B").getBytes(UTF_8), ISO_8859_1);
            return UTF_8.newDecoder()
                    .decode(ISO_8859_1.encode(URLDecoder.decode(bytes, ISO_8859_1)))
                    .toString();
        } catch (IllegalArgumentException | CharacterCodingException e) {
            throw malformed();
        }
    }

    private static MikanException malformed() {
        return new MikanException(Kind.INVALID, "The URL is not percent-encoded UTF-8. Write a '%' itself as %25.");
    }
}
