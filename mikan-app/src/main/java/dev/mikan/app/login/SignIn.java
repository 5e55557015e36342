package dev.mikan.app.login;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthTokens;
import dev.mikan.Vault;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.net.URI;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** One run of OAuth's authorization code flow (RFC 6749), with PKCE (RFC 7636). */
final class SignIn {

    private final OAuthService service;
    private final URI callback;
    private final String browser;
    private final String state = Hex.random(24);
    private final String verifier = Hex.random(32);
    private final AtomicBoolean begun = new AtomicBoolean();
    private final CompletableFuture<String> result = new CompletableFuture<>();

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
        return URI.create(base + (base.getRawQuery() == null ? "?" : "&") + TokenEndpoint.encode(query));
    }

    /** Exchanges the callback's code for tokens. */
    OAuthTokens exchange(UnaryOperator<String> parameter) {
        String code = parameter.apply("code");
        if (code.isEmpty() || !parameter.apply("error").isEmpty()) {
            throw refusal(parameter, "it sent no code");
        }
        TokenEndpoint.Reply reply = TokenEndpoint.post(
                service,
                Map.of(
                        "grant_type",
                        "authorization_code",
                        "code",
                        code,
                        "redirect_uri",
                        callback.toString(),
                        "code_verifier",
                        verifier),
                ", so nothing was stored. Try again.");
        return reply.tokens()
                .orElseThrow(() -> refusal(reply::field, "it answered " + reply.status() + " with no token"));
    }

    VaultChange store(OAuthTokens tokens, Vault vault, boolean filtered) {
        VaultChange stored = VaultChange.stored(service.storage().store(service, tokens, vault, filtered), vault);
        return new VaultChange(
                "Signed in with " + service.label() + ". " + stored.confirmation(), stored.added(), List.of());
    }

    /**
     * Runs {@code completion} for the first callback, and gives its result or its failure to every later one. A second tap
     * on the provider's button makes the browser drop the first answer, and show only the second.
     */
    String completeOnce(Supplier<String> completion) {
        if (begun.compareAndSet(false, true)) {
            try {
                result.complete(completion.get());
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
                throw e;
            }
        }
        try {
            return result.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof MikanException known ? known : e;
        }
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
}
