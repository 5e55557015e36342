package dev.mikan.app.login;

import dev.mikan.Egress;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.Hex;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The valid login links. They are kept in memory, so a restart ends them all. */
final class LinkStore {
    static final Duration LIFETIME = Duration.ofMinutes(15);

    private static final int MAX_LINKS = 10_000;
    private static final int MAX_LINKS_PER_VAULT = 10;

    private final InstantSource clock;

    /** Oldest first. Keyed by the hash of the token, so that the timing of a look-up leaks nothing about it. */
    private final Map<String, Link> byHash = new LinkedHashMap<>();

    /** One link, and the state that its page keeps between requests. */
    static final class Link {
        final String token = Hex.random(24);
        final Vault vault;

        /** The conversation's network. A shared profile has none. */
        final Optional<Egress> egress;

        final LoginLinks.Delivery delivery;
        final Instant expiry;

        /** Shown once, by the next view of the page. */
        final AtomicReference<@Nullable String> confirmation = new AtomicReference<>();

        /** Only the latest sign-in can be completed. */
        final AtomicReference<@Nullable SignIn> signIn = new AtomicReference<>();

        /** Held for each change and for Finish, so that nothing is stored after that. */
        private final ReentrantLock changing = new ReentrantLock();

        private final Set<String> stored = new LinkedHashSet<>();
        private volatile @Nullable String finishedBy;

        private Link(Vault vault, Optional<Egress> egress, LoginLinks.Delivery delivery, Instant expiry) {
            this.vault = vault;
            this.egress = egress;
            this.delivery = delivery;
            this.expiry = expiry;
        }

        /** Makes a change and returns its confirmation, unless the link was finished meanwhile. */
        String change(Supplier<VaultChange> work) {
            changing.lock();
            try {
                if (isFinished()) {
                    throw new MikanException(Kind.NOT_FOUND, "This link is spent.");
                }
                VaultChange made = work.get();
                stored.addAll(made.added());
                made.deleted().forEach(stored::remove);
                return made.confirmation();
            } finally {
                changing.unlock();
            }
        }

        /** Spends the link after a last change, and returns all that was stored through it. A repeat changes nothing. */
        List<String> finish(String browser, Optional<Supplier<VaultChange>> last) {
            changing.lock();
            try {
                if (!isFinished()) {
                    last.ifPresent(this::change);
                    finishedBy = browser;
                }
                return List.copyOf(stored);
            } finally {
                changing.unlock();
            }
        }

        boolean isFinished() {
            return finishedBy != null;
        }

        /** The browser that finished may still repeat that, as a double tap does. */
        boolean takesFormsOf(String browser) {
            String finisher = finishedBy;
            return finisher == null || BrowserSecurity.secretsEqual(finisher, browser);
        }

        /** Whether presets and sign-ins bind their secrets unless they are told otherwise. */
        boolean isFiltered() {
            return egress.filter(Egress::isFiltered).isPresent();
        }
    }

    LinkStore(InstantSource clock) {
        this.clock = clock;
    }

    synchronized Link issue(Vault vault, Optional<Egress> egress, LoginLinks.Delivery delivery) {
        byHash.values().removeIf(this::expired);
        List<Link> same = byHash.values().stream()
                .filter(link -> link.vault.name().equals(vault.name()))
                .toList();
        if (same.size() >= MAX_LINKS_PER_VAULT) {
            revoke(same.getFirst());
        }
        if (byHash.size() >= MAX_LINKS) {
            throw new MikanException(Kind.BUSY, "10,000 login links are open. Try again in a few minutes.");
        }
        var link = new Link(vault, egress, delivery, clock.instant().plus(LIFETIME));
        byHash.put(Hex.sha256(link.token), link);
        return link;
    }

    /** A finished link is found too, until it expires. */
    Optional<Link> find(String token) {
        Link link;
        synchronized (this) {
            link = byHash.get(Hex.sha256(token));
        }
        return Optional.ofNullable(link).filter(this::isValid);
    }

    /** The link whose latest sign-in satisfies {@code test}. */
    Optional<Link> findBySignIn(Predicate<SignIn> test) {
        Optional<Link> found;
        synchronized (this) {
            found = byHash.values().stream()
                    .filter(link ->
                            Optional.ofNullable(link.signIn.get()).filter(test).isPresent())
                    .findFirst();
        }
        return found.filter(link -> !link.isFinished() && isValid(link));
    }

    private synchronized void revoke(Link link) {
        byHash.remove(Hex.sha256(link.token));
    }

    /** Rounded up. */
    long minutesLeft(Link link) {
        return Duration.between(clock.instant(), link.expiry).plusSeconds(59).toMinutes();
    }

    /** Reads the vault, so call it outside the lock. A purged conversation's vault throws NOT_FOUND. */
    private boolean isValid(Link link) {
        try {
            var unused = link.vault.envNames();
        } catch (MikanException e) {
            // Any other failure leaves the link valid, so that its page can report it.
            if (e.kind() == Kind.NOT_FOUND) {
                revoke(link);
                return false;
            }
        }
        return !expired(link);
    }

    private boolean expired(Link link) {
        return !clock.instant().isBefore(link.expiry);
    }
}
