package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.app.http.Problem.Code;
import dev.mikan.internal.util.Text;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A request's path and query, decoded once and strictly. A lenient decoder would turn every malformed byte into the
 * same character, or drop what follows a ';', and so give two ids one conversation.
 */
final class Target {
    private Target() {}

    /** The still encoded segments that stand for the template's variables, if the path has its shape. */
    static Optional<Map<String, String>> match(List<String> template, List<String> path) {
        if (template.size() != path.size()) {
            return Optional.empty();
        }
        var variables = new HashMap<String, String>();
        for (int i = 0; i < path.size(); i++) {
            if (template.get(i).startsWith("{")) {
                variables.put(template.get(i).substring(1, template.get(i).length() - 1), path.get(i));
            } else if (!template.get(i).equals(path.get(i))) {
                return Optional.empty();
            }
        }
        return Optional.of(variables);
    }

    static Map<String, String> query(@Nullable String query) {
        var parameters = new HashMap<String, String>();
        for (String pair :
                query == null ? new String[0] : query.replace('+', ' ').split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (!pair.isEmpty() && parameters.put(decode(parts[0]), parts.length > 1 ? decode(parts[1]) : "") != null) {
                throw new Problem(Code.INVALID, "The query has " + Text.quoted(parts[0]) + " twice. Send it once.");
            }
        }
        return parameters;
    }

    static String decode(String encoded) {
        byte[] bytes = encoded.getBytes(UTF_8);
        var decoded = ByteBuffer.allocate(bytes.length);
        for (int i = 0; i < bytes.length; i++) {
            if (bytes[i] != '%') {
                decoded.put(bytes[i]);
            } else if (i + 2 < bytes.length
                    && HexFormat.isHexDigit(bytes[i + 1])
                    && HexFormat.isHexDigit(bytes[i + 2])) {
                decoded.put((byte) (HexFormat.fromHexDigit(bytes[i + 1]) << 4 | HexFormat.fromHexDigit(bytes[i + 2])));
                i += 2;
            } else {
                throw malformed();
            }
        }
        // Jetty has already put this in place of any malformed byte that was sent bare.
        if (encoded.indexOf('\ufffd') >= 0) {
            throw malformed();
        }
        try {
            return UTF_8.newDecoder().decode(decoded.flip()).toString();
        } catch (CharacterCodingException e) {
            throw malformed();
        }
    }

    private static Problem malformed() {
        return new Problem(Code.INVALID, "The URL is not percent-encoded UTF-8. Write a '%' itself as %25.");
    }
}
