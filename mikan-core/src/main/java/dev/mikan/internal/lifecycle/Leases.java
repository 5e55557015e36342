package dev.mikan.internal.lifecycle;

import dev.mikan.internal.store.state.NamedLocks;
import dev.mikan.internal.store.state.NamedLocks.Held;
import java.time.Duration;
import java.util.Optional;

/** The locks that the package's description explains. */
final class Leases {
    private final NamedLocks locks;

    Leases(NamedLocks locks) {
        this.locks = locks;
    }

    Held transition(String key) {
        return locks.exclusive("transition:" + key);
    }

    Optional<Held> tryTransition(String key) {
        return locks.tryExclusive("transition:" + key, Duration.ZERO);
    }

    Held share(String key) {
        return locks.shared("lease:" + key);
    }

    /** Succeeds if no command is in flight. The patience covers callers that only look whether they can go ahead. */
    Optional<Held> tryVacate(String key, Duration patience) {
        return locks.tryExclusive("lease:" + key, patience);
    }
}
