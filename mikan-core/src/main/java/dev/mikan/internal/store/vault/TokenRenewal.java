package dev.mikan.internal.store.vault;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthGrant;
import dev.mikan.OAuthTokens;
import dev.mikan.TokenRefresher;
import dev.mikan.spi.Locks;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Renews one vault's OAuth tokens when they are due.
 *
 * <p>A refresh token may work only once, so all processes take turns under one lock for each vault. That is not the vault's
 * own lock, so that a slow provider holds up no other change. The result is stored only for the variables that still hold
 * the old token.
 */
public final class TokenRenewal {
    private static final Duration RETRY_PAUSE = Duration.ofMinutes(1);
    private static final Duration REMINDER_PAUSE = Duration.ofHours(1);
    private static final Duration TURN_TIMEOUT = Duration.ofSeconds(15);

    private final VaultStore vaults;
    private final Locks locks;
    private final StoredVault vault;
    private final TokenRefresher refresher;
    private final InstantSource clock;
    private final Consumer<String> notices;

    /** By the id of a sign-in whose renewal failed. */
    private final Map<String, Instant> nextTry = new ConcurrentHashMap<>();

    public TokenRenewal(
            VaultStore vaults,
            Locks locks,
            StoredVault vault,
            TokenRefresher refresher,
            InstantSource clock,
            Consumer<String> notices) {
        this.vaults = vaults;
        this.locks = locks;
        this.vault = vault;
        this.refresher = refresher;
        this.clock = clock;
        this.notices = notices;
    }

    /** Returns whether any token in the snapshot was due, so that the vault may have changed. A failure becomes a notice. */
    public boolean renewDue(VaultSnapshot snapshot) {
        boolean any = false;
        for (RefreshLine line : snapshot.renewals()) {
            if (mayTry(line)) {
                any = true;
                locks.run(
                        lockName(vault),
                        () -> find(vault, line.id()).filter(this::mayTry).ifPresent(this::tryToRenew));
            }
        }
        return any;
    }

    /** For the time between commands. It reads one file, and never makes the vault. */
    public void renewDue() {
        var unused = renewDue(vault.variablesNow());
    }

    private boolean mayTry(RefreshLine line) {
        return isDue(line) && !clock.instant().isBefore(nextTry.getOrDefault(line.id(), Instant.MIN));
    }

    private boolean isDue(RefreshLine line) {
        return !clock.instant().isBefore(line.due());
    }

    private static String lockName(StoredVault owner) {
        return "refresh/" + owner.name().toLowerCase(Locale.ROOT);
    }

    /** With a limit, so that the conversations which share a profile do not queue up behind a provider that is silent. */
    private Locks.Held awaitTurn(StoredVault profile) {
        return locks.tryExclusive(lockName(profile), TURN_TIMEOUT)
                .orElseThrow(
                        () -> new MikanException(Kind.BUSY, "Another conversation is still waiting for the provider."));
    }

    private static Optional<RefreshLine> find(StoredVault owner, String id) {
        return owner.variablesNow().renewals().stream()
                .filter(line -> line.id().equals(id))
                .findFirst();
    }

    private void tryToRenew(RefreshLine line) {
        try {
            line.profile().ifPresentOrElse(name -> takeFromProfile(line, name), () -> exchange(vault, line));
            nextTry.remove(line.id());
        } catch (MikanException e) {
            boolean forGood = e.kind() == Kind.DENIED;
            nextTry.put(line.id(), clock.instant().plus(forGood ? REMINDER_PAUSE : RETRY_PAUSE));
            notices.accept("The token in " + String.join(" and ", line.accessNames())
                    + (clock.instant().isBefore(line.expiry()) ? " ends" : " ended") + " at "
                    + line.expiry().truncatedTo(ChronoUnit.MINUTES) + ", and could not be refreshed. " + e.getMessage()
                    + (forGood ? " Sign in again with /login." : " mikan will try again."));
        }
    }

    private void exchange(StoredVault owner, RefreshLine line) {
        String used = line.refreshToken()
                .orElseThrow(() -> new MikanException(Kind.DENIED, "The sign-in has no valid refresh token."));
        Instant asked = clock.instant();
        OAuthTokens answer;
        try {
            answer = refresher.refresh(line.provider(), used);
        } catch (MikanException e) {
            if (e.kind() == Kind.DENIED) {
                owner.changeEnv(text -> new EnvChange(
                        Map.of(), Map.of(), Set.of(), false, List.of(line.withoutToken(Optional.empty()))));
            }
            throw e;
        }
        // A provider that sends no new refresh token keeps the old one valid.
        var tokens = new OAuthTokens(answer.access(), answer.refresh().or(line::refreshToken), answer.lifetime());
        var grant = new OAuthGrant(line.provider(), line.accessNames(), line.refreshName(), tokens);
        replace(owner, line, tokens, RefreshLine.of(grant, line.id(), asked));
    }

    private void takeFromProfile(RefreshLine copy, String name) {
        StoredVault profile = vaults.shared(name);
        try (Locks.Held turn = awaitTurn(profile)) {
            find(profile, copy.id()).filter(this::isDue).ifPresent(line -> exchange(profile, line));
            Map<String, String> values = EnvFile.values(profile.variablesNow().envText());
            RefreshLine fresh = find(profile, copy.id())
                    .filter(line -> !line.namesIn(values).isEmpty())
                    .orElseThrow(() -> new MikanException(
                            Kind.DENIED, "The shared profile " + name + " no longer has that sign-in."));
            var tokens = new OAuthTokens(
                    values.getOrDefault(fresh.namesIn(values).getFirst(), ""),
                    fresh.refreshName().map(values::get),
                    Optional.empty());
            replace(vault, copy, tokens, Optional.of(fresh.withoutToken(copy.profile())));
        }
    }

    private static void replace(StoredVault owner, RefreshLine old, OAuthTokens tokens, Optional<RefreshLine> next) {
        owner.changeEnv(text -> {
            Map<String, String> stored = EnvFile.values(text);
            var values = new HashMap<String, String>();
            old.namesIn(stored).forEach(name -> values.put(name, tokens.access()));
            if (values.isEmpty()) {
                return EnvChange.NONE;
            }
            old.refreshName()
                    .filter(stored::containsKey)
                    .ifPresent(name -> tokens.refresh().ifPresent(token -> values.put(name, token)));
            // An answer may repeat the token and state no end. Its old line must go then.
            return new EnvChange(values, Map.of(), Set.of(), false, List.of(next.orElseGet(old::ended)));
        });
    }
}
