package dev.mikan;

/** Asks OAuth providers for new tokens, shortly before those that {@link Vault#putGrant} stored end. */
@FunctionalInterface
public interface TokenRefresher {
    /**
     * Exchanges a refresh token. It runs on the host, and a command may wait for it.
     *
     * @throws MikanException with the kind {@code DENIED} if the token will never work again, and with any other if a later
     *     try may succeed. The message is shown to the conversation.
     */
    OAuthTokens refresh(String provider, String refreshToken);
}
