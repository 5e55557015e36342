package dev.mikan.internal.lifecycle;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.spi.Locks;
import dev.mikan.spi.Locks.Held;
import java.time.Duration;
import java.util.Optional;

/**
 * The two locks of each conversation, which hold across processes. Their names are part of the stored format.
 *
 * <ul>
 *   <li>Whoever starts, resizes, replaces or stops the sandbox, or changes its snapshots, holds the <em>transition</em> lock.
 *   <li>Each operation in flight shares the <em>lease</em> lock. Stopping and replacing take it exclusively, after the
 *       transition lock, and give up if it is in use.
 * </ul>
 */
public final class SandboxLocks {
    /** Long enough for a caller that took the lease lock only to see whether it can go ahead. */
    private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(1);

    private final Locks locks;

    public SandboxLocks(Locks locks) {
        this.locks = locks;
    }

    public Held transition(String key) {
        return locks.exclusive("transition:" + key);
    }

    Optional<Held> tryTransition(String key) {
        return locks.tryExclusive("transition:" + key, Duration.ZERO);
    }

    /** Keeps the sandbox from being stopped or replaced. It waits while one of those is under way. */
    public Held lease(String key) {
        return locks.shared("lease:" + key);
    }

    /** Succeeds if no operation is in flight, and keeps new ones out. The caller holds the transition lock. */
    public Optional<Held> tryExclusiveLease(String key, Duration timeout) {
        return locks.tryExclusive("lease:" + key, timeout);
    }

    /** Takes both locks if nobody holds either. */
    Optional<Held> tryBoth(String key) {
        return tryBoth(key, Duration.ZERO);
    }

    /** Like {@link #tryBoth(String)}, with a wait for each. */
    public Optional<Held> tryBoth(String key, Duration timeout) {
        return locks.tryExclusive("transition:" + key, timeout)
                .flatMap(transition -> addLease(transition, key, timeout));
    }

    /** Takes both locks for a user's request to {@code verb} the sandbox, and refuses it while a command runs. */
    public Held both(String key, String verb) {
        return addLease(transition(key), key, REQUEST_TIMEOUT)
                .orElseThrow(() -> new MikanException(
                        Kind.CONFLICT,
                        "Cannot " + verb + " the sandbox " + key
                                + " while a command runs in it. Cancel that, or wait for it."));
    }

    private Optional<Held> addLease(Held transition, String key, Duration timeout) {
        Optional<Held> both = Optional.empty();
        try {
            both = tryExclusiveLease(key, timeout).map(lease -> () -> {
                try (transition) {
                    lease.close();
                }
            });
            return both;
        } finally {
            if (both.isEmpty()) {
                transition.close();
            }
        }
    }
}
