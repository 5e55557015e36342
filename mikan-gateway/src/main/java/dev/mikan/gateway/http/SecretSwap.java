package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.egress.BoundSecret;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Puts values in for placeholders in the requests of one connection, and takes them out of its replies.
 *
 * <p>A value goes only into header values, and into the credentials of {@code Authorization: Basic}. It never goes into
 * a TRACE, whose reply is a copy of the request. A request that carries one asks for a reply that is not compressed, so
 * that the reply can be searched.
 *
 * <p>Replies are searched for every value that was bound to the host during the connection, and for every Basic form that
 * was sent on it. The guest can make up any number of those forms, so a connection that remembers too many must end.
 *
 * <p>As in Netty's headers, each char of a text here is one byte.
 */
final class SecretSwap {
    /** A shorter value would turn up in a large body by chance, and replacing it there would damage the body. */
    static final int MIN_BODY_VALUE_BYTES = 8;

    private static final int MAX_ADDED_BYTES = 128 * 1024;
    private static final int MAX_BASIC_EXTRA_BYTES = 1024;
    private static final int MAX_BASIC_HEADERS = 4;
    private static final int MAX_OLD_FORMS = 64;
    private static final int MAX_OLD_BYTES = 32 * 1024;
    private static final Pattern BASIC = Pattern.compile("(?i)(basic[ \\t]+)([a-z0-9+/]+={0,2})");

    /** These say where a message goes and where it ends. The gateway has acted on them, so they must not change. */
    private static final Set<String> STRUCTURAL =
            Set.of("host", "content-length", "transfer-encoding", "connection", "upgrade", "sec-websocket-accept");

    private List<BoundSecret> secrets = List.of();
    private final Map<String, BoundSecret> byPlaceholder = new HashMap<>();
    private @Nullable Replacements toValues;

    /** What a reply must not show, and what it shows instead. */
    private final Map<String, String> hidden = new HashMap<>();

    private @Nullable Reply reply;

    /**
     * Gives {@code out} the headers of a request as they are to be sent.
     *
     * @param bound the secrets that may go to the host now
     * @return the names of those that were put in
     * @throws Rejection if the headers would grow too large
     */
    List<String> swapRequest(
            List<BoundSecret> bound,
            String method,
            Iterator<Map.Entry<CharSequence, CharSequence>> headers,
            BiConsumer<CharSequence, CharSequence> out) {
        use(bound);
        if (toValues == null || method.equalsIgnoreCase("TRACE") || method.equalsIgnoreCase("TRACK")) {
            headers.forEachRemaining(header -> out.accept(header.getKey(), header.getValue()));
            return List.of();
        }
        var request = new Request(toValues);
        var swapped = new ArrayList<Map.Entry<CharSequence, CharSequence>>();
        headers.forEachRemaining(
                header -> swapped.add(Map.entry(header.getKey(), request.swap(header.getKey(), header.getValue()))));
        if (!request.names.isEmpty()) {
            swapped.removeIf(header -> header.getKey().toString().equalsIgnoreCase("accept-encoding"));
            swapped.add(Map.entry("accept-encoding", "identity"));
        }
        request.sent.forEach(this::hide);
        swapped.forEach(header -> out.accept(header.getKey(), header.getValue()));
        return List.copyOf(request.names);
    }

    /** For a reply that begins now. */
    Reply reply() {
        if (reply == null) {
            reply = new Reply(hidden);
        }
        return reply;
    }

    /** Whether the connection should take no further request. */
    boolean remembersTooMuch() {
        int bytes = hidden.keySet().stream().mapToInt(String::length).sum();
        // Each present value may be there as it is, and in Basic with and without padding.
        return hidden.size() > 4 * secrets.size() + MAX_OLD_FORMS || bytes > 4 * valueBytes() + MAX_OLD_BYTES;
    }

    private void use(List<BoundSecret> bound) {
        if (bound.equals(secrets)) {
            return;
        }
        secrets = bound;
        byPlaceholder.clear();
        var values = new HashMap<String, String>();
        for (BoundSecret secret : bound) {
            String value = bytesOf(secret);
            // The vault stores no such value. If a file was edited to hold one, it must not end a header.
            if (value.chars().noneMatch(c -> c == '\r' || c == '\n' || c == 0)) {
                byPlaceholder.put(secret.placeholder(), secret);
                values.put(secret.placeholder(), value);
            }
            hide(value, secret.placeholder());
            // A server drops the spaces around a header's value.
            hide(value.trim(), secret.placeholder());
        }
        toValues = values.isEmpty() ? null : new Replacements(values);
    }

    private void hide(String form, String shown) {
        if (!shown.equals(hidden.put(form, shown))) {
            reply = null;
        }
    }

    private int valueBytes() {
        return secrets.stream().mapToInt(secret -> bytesOf(secret).length()).sum();
    }

    private static String bytesOf(BoundSecret secret) {
        return new String(secret.value().getBytes(UTF_8), ISO_8859_1);
    }

    private static boolean isStructural(CharSequence name) {
        return name.charAt(0) == ':' || STRUCTURAL.contains(name.toString().toLowerCase(Locale.ROOT));
    }

    private final class Request {
        final Set<String> names = new LinkedHashSet<>();
        final Map<String, String> sent = new HashMap<>();

        private final Replacements values;
        private int addedBytes;
        private int basicHeaders;

        Request(Replacements values) {
            this.values = values;
        }

        CharSequence swap(CharSequence name, CharSequence value) {
            if (isStructural(name)) {
                return value;
            }
            String text = value.toString();
            String swapped = values.replace(text, this::found);
            return swapped.equals(text) && name.toString().equalsIgnoreCase("authorization")
                    ? swapBasic(text)
                    : swapped;
        }

        private String swapBasic(String header) {
            Matcher basic = BASIC.matcher(header);
            if (!basic.matches()) {
                return header;
            }
            String credentials;
            try {
                credentials = new String(Base64.getDecoder().decode(basic.group(2)), ISO_8859_1);
            } catch (IllegalArgumentException e) {
                return header;
            }
            String swapped = values.replace(credentials, this::found);
            if (swapped.equals(credentials)) {
                return header;
            }
            if (++basicHeaders > MAX_BASIC_HEADERS || swapped.length() > 2 * valueBytes() + MAX_BASIC_EXTRA_BYTES) {
                throw tooLarge("The Basic credentials are too long. Send one user name and one password.");
            }
            String form = Base64.getEncoder().encodeToString(swapped.getBytes(ISO_8859_1));
            sent.put(form.replace("=", ""), basic.group(2).replace("=", ""));
            sent.put(form, basic.group(2));
            return basic.group(1) + form;
        }

        private void found(String placeholder) {
            BoundSecret secret = requireNonNull(byPlaceholder.get(placeholder));
            String value = bytesOf(secret);
            addedBytes += value.length();
            if (addedBytes > MAX_ADDED_BYTES) {
                throw tooLarge("The headers are too large with their secrets put in. Send each placeholder once.");
            }
            names.add(secret.name());
            // If two variables have one value, its echo shows the placeholder that was sent.
            sent.put(value, placeholder);
        }

        private static Rejection tooLarge(String message) {
            return new Rejection(HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, message);
        }
    }

    /** Takes the values out of a reply. It never changes, so replies share one. */
    static final class Reply {
        private final Replacements all;
        private final Replacements longOnes;
        private final boolean keepsLength;

        private Reply(Map<String, String> hidden) {
            var longForms = new HashMap<>(hidden);
            all = new Replacements(hidden);
            longOnes = longForms.keySet().removeIf(form -> form.length() < MIN_BODY_VALUE_BYTES)
                    ? new Replacements(longForms)
                    : all;
            keepsLength = longOnes.keepsLength();
        }

        String text(String text) {
            return all.replace(text);
        }

        /** Gives {@code out} the headers or trailers as the guest may see them. */
        void headers(
                Iterator<Map.Entry<CharSequence, CharSequence>> headers, BiConsumer<CharSequence, CharSequence> out) {
            headers.forEachRemaining(header -> {
                String name = header.getKey().toString();
                String value = header.getValue().toString();
                if (isStructural(name)) {
                    out.accept(name, longOnes.replace(value));
                } else {
                    out.accept(longOnes.replace(name), all.replace(value));
                }
            });
        }

        Replacements.Stream body() {
            return longOnes.newStream();
        }

        /** Whether a body keeps its length, whatever it holds. If not, its {@code Content-Length} must go. */
        boolean keepsLength() {
            return keepsLength;
        }
    }
}
