package dev.mikan;

import java.util.List;
import java.util.Optional;

/**
 * A sign-in at an OAuth provider, as {@link Vault#putGrant} stores it.
 *
 * @param provider the id by which the {@link TokenRefresher} knows it: up to 64 letters, digits, '.', '_' and '-'
 * @param accessNames the variables that get the access token
 * @param refreshName the variable that gets the refresh token. Without one, that token stays on the host.
 */
public record OAuthGrant(String provider, List<String> accessNames, Optional<String> refreshName, OAuthTokens tokens) {
    public OAuthGrant {
        if (!provider.matches("[\\w.-]{1,64}") || accessNames.isEmpty()) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "A grant needs a provider's id, such as github, and a variable's name.");
        }
        accessNames = List.copyOf(accessNames);
    }
}
