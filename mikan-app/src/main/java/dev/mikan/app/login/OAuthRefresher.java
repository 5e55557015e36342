package dev.mikan.app.login;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthTokens;
import dev.mikan.TokenRefresher;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Refreshes the tokens of the providers that the login page offers. */
public final class OAuthRefresher implements TokenRefresher {
    /** The standard's word for a refresh token that is spent, revoked or too old, and GitHub's. */
    private static final Set<String> FINAL_ERRORS = Set.of("invalid_grant", "bad_refresh_token");

    private final Supplier<List<OAuthService>> services;

    /** The OAuth variables of this environment are read only when a token is due. */
    public OAuthRefresher(Map<String, String> environment) {
        this(() -> OAuthServices.from(environment));
    }

    OAuthRefresher(Supplier<List<OAuthService>> services) {
        this.services = services;
    }

    @Override
    public OAuthTokens refresh(String provider, String refreshToken) {
        OAuthService service = services.get().stream()
                .filter(each -> each.id().equals(provider) && each.missing().isEmpty())
                .findFirst()
                .orElseThrow(() -> new MikanException(
                        Kind.UNSUPPORTED,
                        "This mikan process lacks the OAuth variables of the provider " + provider
                                + ". Whoever runs it must set them."));
        TokenEndpoint.Reply reply =
                TokenEndpoint.post(service, Map.of("grant_type", "refresh_token", "refresh_token", refreshToken), ".");
        return reply.tokens().orElseThrow(() -> {
            // Only a plain code is repeated: the message reaches the agent, and a description could quote a secret.
            String error = reply.field("error");
            return new MikanException(
                    FINAL_ERRORS.contains(error) ? Kind.DENIED : Kind.UNAVAILABLE,
                    service.label() + " answered "
                            + (error.matches("[a-z_]{1,40}") ? error : reply.status() + " with no token") + ".");
        });
    }
}
