package dev.mikan;

import java.time.Duration;
import java.util.Optional;

/**
 * What an OAuth provider granted.
 *
 * @param lifetime that of the access token, if it ends
 */
public record OAuthTokens(String access, Optional<String> refresh, Optional<Duration> lifetime) {
    /** Leaves the tokens out. */
    @Override
    public String toString() {
        return "OAuthTokens";
    }
}
