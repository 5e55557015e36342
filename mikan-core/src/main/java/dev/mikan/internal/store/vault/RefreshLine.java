package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.OAuthGrant;
import dev.mikan.OAuthTokens;
import dev.mikan.internal.util.Hex;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The line of an {@code env} file that says how to renew an OAuth token that ends. Like a {@link BoundLine} it is a comment
 * with no {@code =}, so no version of mikan gives it to a command.
 *
 * @param id stays the same through all renewals of one sign-in, and in its copies
 * @param accessHash of the access token. A variable with another value was stored again, and is left alone.
 * @param profile in a copy, the shared profile that renews the token. A refresh token may work only once, so a copy has none.
 */
record RefreshLine(
        String provider,
        String id,
        List<String> accessNames,
        String accessHash,
        Instant due,
        Instant expiry,
        Optional<String> refreshName,
        Optional<String> profile,
        Optional<String> refreshToken) {
    static final String MARK = "#mikan-refresh ";

    private static final String NONE = "-";
    private static final Pattern SYNTAX = Pattern.compile(
            MARK
                    + "([\\w.-]+) (\\w+) ([\\w,]+) (\\w+) (\\d{1,12}) (\\d{1,12}) (\\w+|-) (\\p{Alnum}[\\w.-]{0,63}|-) ([\\w-]+)");
    private static final Duration MAX_LEAD = Duration.ofMinutes(15);
    private static final Duration MAX_LIFETIME = Duration.ofDays(36_500);

    /** Empty for a token that does not end. */
    static Optional<RefreshLine> of(OAuthGrant grant, String id, Instant now) {
        OAuthTokens tokens = grant.tokens();
        return tokens.lifetime().filter(Duration::isPositive).map(stated -> {
            Duration lifetime = Collections.min(List.of(stated, MAX_LIFETIME));
            Instant expiry = now.plus(lifetime);
            return new RefreshLine(
                    grant.provider(),
                    id,
                    grant.accessNames(),
                    Hex.sha256(tokens.access()),
                    expiry.minus(Collections.min(List.of(lifetime.dividedBy(4), MAX_LEAD))),
                    expiry,
                    grant.refreshName(),
                    Optional.empty(),
                    tokens.refresh().filter(token -> !token.isEmpty()));
        });
    }

    /** Empty for a damaged line, and for one of any other kind. */
    static Optional<RefreshLine> parse(String trimmedLine) {
        Matcher line = SYNTAX.matcher(trimmedLine);
        try {
            return line.matches()
                    ? Optional.of(new RefreshLine(
                            line.group(1),
                            line.group(2),
                            List.of(line.group(3).split(",", -1)),
                            line.group(4),
                            Instant.ofEpochSecond(Long.parseLong(line.group(5))),
                            Instant.ofEpochSecond(Long.parseLong(line.group(6))),
                            optional(line.group(7)).filter(EnvName::isValid),
                            optional(line.group(8)),
                            optional(line.group(9))
                                    .map(text ->
                                            new String(Base64.getUrlDecoder().decode(text), UTF_8))))
                    : Optional.empty();
        } catch (IllegalArgumentException notBase64) {
            return Optional.empty();
        }
    }

    private static Optional<String> optional(String field) {
        return field.equals(NONE) ? Optional.empty() : Optional.of(field);
    }

    /** Whether the text holds such a line, as a variable does once an editor has joined the two lines. */
    static boolean isInside(String text) {
        return text.contains(MARK) && SYNTAX.matcher(text).find();
    }

    String format() {
        return MARK
                + String.join(
                        " ",
                        provider,
                        id,
                        String.join(",", accessNames),
                        accessHash,
                        String.valueOf(due.getEpochSecond()),
                        String.valueOf(expiry.getEpochSecond()),
                        refreshName.orElse(NONE),
                        profile.orElse(NONE),
                        refreshToken
                                .map(token ->
                                        Base64.getUrlEncoder().withoutPadding().encodeToString(token.getBytes(UTF_8)))
                                .orElse(NONE));
    }

    /** Those of the variables that still hold the access token. */
    List<String> namesIn(Map<String, String> values) {
        return accessNames.stream()
                .filter(name -> values.containsKey(name) && accessHash.equals(Hex.sha256(values.get(name))))
                .toList();
    }

    /** With no refresh token: renewed through the profile, or not at all. */
    RefreshLine withoutToken(Optional<String> through) {
        return new RefreshLine(
                provider, id, accessNames, accessHash, due, expiry, refreshName, through, Optional.empty());
    }

    /** A line that matches no value, so that storing it removes this one. */
    RefreshLine ended() {
        return new RefreshLine(provider, id, accessNames, "0", due, expiry, refreshName, profile, Optional.empty());
    }

    /** Leaves the token out. */
    @Override
    public String toString() {
        return "RefreshLine" + accessNames;
    }
}
