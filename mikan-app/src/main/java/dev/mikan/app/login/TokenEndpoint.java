package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthTokens;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import javax.net.ssl.SSLException;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** Asks a provider for tokens. {@code mikan exec} uses it too, and has no web server on its class path. */
final class TokenEndpoint {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_REPLY_BYTES = 1 << 18;

    /** A provider's reply, good or bad. */
    record Reply(int status, Map<String, String> fields) {
        String field(String name) {
            return fields.getOrDefault(name, "");
        }

        Optional<OAuthTokens> tokens() {
            // GitHub reports an error with status 200.
            if (status != 200
                    || fields.containsKey("error")
                    || field("access_token").isEmpty()) {
                return Optional.empty();
            }
            return Optional.of(new OAuthTokens(
                    field("access_token"),
                    Optional.of(field("refresh_token")).filter(token -> !token.isEmpty()),
                    Optional.of(field("expires_in"))
                            .filter(text -> text.matches("[1-9]\\d{0,11}"))
                            .map(text -> Duration.ofSeconds(Long.parseLong(text)))));
        }

        /** Leaves the tokens out. */
        @Override
        public String toString() {
            return "Reply[" + status + "]";
        }
    }

    private TokenEndpoint() {}

    /** @param consequence ends the message if the provider cannot be reached */
    static Reply post(OAuthService service, Map<String, String> grant, String consequence) {
        var form = new LinkedHashMap<>(grant);
        form.put("client_id", service.client().id());
        form.put("client_secret", service.client().secret());
        HttpRequest request = HttpRequest.newBuilder(service.tokenUrl())
                .header("Accept", "application/json")
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(encode(form)))
                .build();
        var body = new ByteArrayOutputStream();
        // It follows no redirect, which would carry the client's secret elsewhere.
        HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        String cause;
        try {
            HttpResponse<Void> response = http.sendAsync(
                            request,
                            HttpResponse.BodyHandlers.ofByteArrayConsumer(chunk -> chunk.ifPresent(bytes ->
                                    body.write(bytes, 0, Math.min(bytes.length, MAX_REPLY_BYTES - body.size())))))
                    .get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            return new Reply(response.statusCode(), fields(body.toString(UTF_8)));
        } catch (ExecutionException e) {
            cause = e.getCause() instanceof SSLException
                    ? "no secure connection could be made"
                    : "the connection failed";
        } catch (TimeoutException e) {
            cause = "no answer in 30 s";
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            cause = "mikan is stopping";
        } finally {
            http.shutdownNow();
        }
        throw new MikanException(
                Kind.UNAVAILABLE,
                "mikan could not reach " + Text.line(service.label()) + " (" + cause + ")" + consequence);
    }

    /** Parses a token response: JSON, or URL-encoded, which some providers send whatever the Accept header says. */
    private static Map<String, String> fields(String body) {
        var fields = new HashMap<String, String>();
        try {
            if (body.stripLeading().startsWith("{")) {
                JsonMapper.shared().readTree(body).forEachEntry((name, value) -> {
                    if (value.isString() || value.isIntegralNumber()) {
                        fields.put(name, value.asString());
                    }
                });
            } else {
                for (String pair : body.strip().split("&", -1)) {
                    String[] parts = pair.split("=", 2);
                    fields.put(parts[0], parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8) : "");
                }
            }
            return fields;
        } catch (JacksonException | IllegalArgumentException e) {
            return Map.of();
        }
    }

    /** Leaves out the empty fields. */
    static String encode(Map<String, String> fields) {
        return fields.entrySet().stream()
                .filter(field -> !field.getValue().isEmpty())
                .map(field -> field.getKey() + "="
                        + URLEncoder.encode(field.getValue(), UTF_8).replace("+", "%20"))
                .collect(Collectors.joining("&"));
    }
}
