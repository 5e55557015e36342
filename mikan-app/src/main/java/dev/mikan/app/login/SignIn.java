package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.eclipse.jetty.util.UrlEncoded;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** One run of OAuth's authorization code flow (RFC 6749), with PKCE (RFC 7636). */
final class SignIn {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_REPLY_BYTES = 1 << 18;

    private final OAuthService service;
    private final URI callback;
    private final String browser;
    private final String state = Hex.random(24);
    private final String verifier = Hex.random(32);

    /** Only the browser with the id {@code browser} may complete it. */
    SignIn(OAuthService service, URI callback, String browser) {
        this.service = service;
        this.callback = callback;
        this.browser = browser;
    }

    boolean matches(String returnedState, String returningBrowser) {
        return BrowserSecurity.secretsEqual(state, returnedState)
                && BrowserSecurity.secretsEqual(browser, returningBrowser);
    }

    /** Where the browser goes to ask for consent. */
    URI authorizationUrl() {
        var query = new LinkedHashMap<String, String>();
        query.put("response_type", "code");
        query.put("client_id", service.client().id());
        query.put("redirect_uri", callback.toString());
        query.put("scope", String.join(" ", service.scopes()));
        query.put("state", state);
        query.put(
                "code_challenge",
                Base64.getUrlEncoder()
                        .withoutPadding()
                        .encodeToString(HexFormat.of().parseHex(Hex.sha256(verifier))));
        query.put("code_challenge_method", "S256");
        query.putAll(service.storage().parameters());
        URI base = service.authorizationUrl();
        return URI.create(base + (base.getRawQuery() == null ? "?" : "&") + encode(query));
    }

    /** Exchanges the callback's code for tokens, stores them, and returns the confirmation to show. */
    String complete(UnaryOperator<String> parameter, Vault vault, boolean filtered) {
        String code = parameter.apply("code");
        if (code.isEmpty() || !parameter.apply("error").isEmpty()) {
            throw refusal(parameter, "it sent no code");
        }
        var body = new ByteArrayOutputStream();
        HttpResponse<Void> response = requestTokens(code, body);
        Map<String, String> fields = fields(body.toString(UTF_8));
        String access = fields.getOrDefault("access_token", "");
        // GitHub reports an error with status 200.
        if (response.statusCode() != 200 || fields.containsKey("error") || access.isEmpty()) {
            throw refusal(
                    name -> fields.getOrDefault(name, ""), "it answered " + response.statusCode() + " with no token");
        }
        var tokens = new OAuthService.OAuthTokens(
                access, Optional.ofNullable(fields.get("refresh_token")).filter(token -> !token.isEmpty()));
        return "Signed in with " + service.label() + ". "
                + Form.stored(service.storage().store(tokens, service.client(), vault, filtered), vault);
    }

    private HttpResponse<Void> requestTokens(String code, ByteArrayOutputStream body) {
        var form = new LinkedHashMap<String, String>();
        form.put("grant_type", "authorization_code");
        form.put("code", code);
        form.put("redirect_uri", callback.toString());
        form.put("client_id", service.client().id());
        form.put("client_secret", service.client().secret());
        form.put("code_verifier", verifier);
        HttpRequest request = HttpRequest.newBuilder(service.tokenUrl())
                .header("Accept", "application/json")
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(encode(form)))
                .build();
        // It follows no redirect, which would carry the client's secret elsewhere.
        HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        try {
            return http.sendAsync(
                            request,
                            HttpResponse.BodyHandlers.ofByteArrayConsumer(chunk -> chunk.ifPresent(bytes ->
                                    body.write(bytes, 0, Math.min(bytes.length, MAX_REPLY_BYTES - body.size())))))
                    .get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            throw unreachable(Text.reason(Objects.requireNonNullElse(e.getCause(), e)));
        } catch (TimeoutException e) {
            throw unreachable("no answer in 30 s");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw unreachable("mikan is stopping");
        } finally {
            http.shutdownNow();
        }
    }

    private MikanException unreachable(String cause) {
        return new MikanException(
                Kind.UNAVAILABLE,
                "mikan could not reach " + service.label() + " (" + cause + "), so nothing was stored. Try again.");
    }

    private MikanException refusal(UnaryOperator<String> field, String otherwise) {
        String error = field.apply("error");
        String description = field.apply("error_description");
        String cause = error.isEmpty() ? otherwise : error + (description.isEmpty() ? "" : ": " + description);
        String secret = service.client().secret();
        String advice = switch (error) {
            case "access_denied" -> "Sign in again, and allow the access.";
            case "incorrect_client_credentials",
                    "invalid_client",
                    "unauthorized_client",
                    "deleted_client",
                    "application_suspended" -> "Whoever runs mikan must check the OAuth client's id and secret.";
            case "redirect_uri_mismatch" -> "Whoever runs mikan must register " + callback + " with the provider.";
            case "invalid_scope" -> "Whoever runs mikan must correct the scopes.";
            case "unverified_user_email" -> "Verify your primary email address there, and sign in again.";
            case "admin_policy_enforced", "org_internal" -> "Use another account, or ask your account's administrator.";
            default -> "Try again.";
        };
        return new MikanException(
                Kind.DENIED,
                service.label() + " did not sign you in ("
                        + Text.line(secret.isEmpty() ? cause : cause.replace(secret, "***"))
                        + "), so nothing was stored. " + advice);
    }

    /** Parses a token response: JSON, or URL-encoded, which some providers send whatever the Accept header says. */
    private static Map<String, String> fields(String body) {
        var fields = new HashMap<String, String>();
        try {
            if (body.stripLeading().startsWith("{")) {
                JsonMapper.shared()
                        .readTree(body)
                        .forEachEntry(
                                (name, value) -> value.stringValueOpt().ifPresent(text -> fields.put(name, text)));
            } else {
                UrlEncoded.decodeTo(body.strip(), fields::put, UTF_8);
            }
            return fields;
        } catch (JacksonException | IllegalArgumentException e) {
            return Map.of();
        }
    }

    private static String encode(Map<String, String> fields) {
        return fields.entrySet().stream()
                .filter(field -> !field.getValue().isEmpty())
                .map(field -> field.getKey() + "="
                        + URLEncoder.encode(field.getValue(), UTF_8).replace("+", "%20"))
                .collect(Collectors.joining("&"));
    }
}
