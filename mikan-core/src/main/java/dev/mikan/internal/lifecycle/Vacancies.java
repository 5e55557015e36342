package dev.mikan.internal.lifecycle;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.state.NamedLocks.Held;
import dev.mikan.spi.Machine;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** Stops sandboxes that nobody is using: when they have been idle too long, or when another needs the room. */
final class Vacancies {
    private static final Duration ROOM_WAIT = Duration.ofSeconds(30);
    private static final Duration ROOM_POLL = Duration.ofMillis(200);

    private final Site site;
    private final Leases leases;

    Vacancies(Site site, Leases leases) {
        this.site = site;
        this.leases = leases;
    }

    /** Whether a job keeps this running machine busy. The caller holds its lease exclusively. */
    boolean hasJobs(Tenant tenant) {
        Conversation conversation = tenant.conversation();
        boolean noted = conversation.facts().jobs();
        // Where jobs end with mikan, each process has its own machine, and another may have cleared the note.
        boolean running = (noted || !site.capabilities().contains(Capability.LASTING_JOBS)) && tenant.runsJobs();
        if (!noted && !running) {
            return false;
        }
        // Either way a job was running when it was last looked for, so the idle time starts now.
        conversation.touch(site.clock().instant());
        conversation.update(facts -> facts.withJobs(running));
        return running;
    }

    /** Stops a running machine that has not been used for {@code idle}, unless it is busy. Returns whether it did. */
    boolean stopIfIdle(Conversation conversation, Duration idle, String reason) {
        if (!conversation.facts().jobs() && !hasIdled(conversation, idle)) {
            return false;
        }
        Tenant tenant = site.tenants().apply(conversation);
        try (Held transition = leases.tryTransition(conversation.key()).orElse(null);
                Held vacant = transition == null
                        ? null
                        : leases.tryVacate(conversation.key(), Duration.ZERO).orElse(null)) {
            if (vacant == null || !isRunning(conversation.key()) || hasJobs(tenant) || !hasIdled(conversation, idle)) {
                return false;
            }
            stop(tenant, reason);
            return true;
        }
    }

    /** The caller holds both locks. */
    void stop(Tenant tenant, String reason) {
        tenant.disconnect();
        site.machines().stop(tenant.conversation().key());
        site.report(tenant, Event.Transition.STOPPED, reason);
    }

    /** Holds the place of a running machine that is about to be replaced. */
    Held keep(String key) {
        return site.locks().exclusive(starting(key));
    }

    /** Holds one of the {@code maxRunning} places for a machine that is about to start. */
    Held reserve(String key) {
        Held place = keep(key);
        if (site.conversations().keys().size() <= site.settings().get().maxRunning()) {
            return place;
        }
        place.close();
        for (Instant deadline = site.clock().instant().plus(ROOM_WAIT); ; LockSupport.parkNanos(ROOM_POLL.toNanos())) {
            int most = site.settings().get().maxRunning();
            try (Held counting = site.locks().exclusive("room")) {
                if (makeRoom(most)) {
                    return keep(key);
                }
            }
            if (site.clock().instant().isAfter(deadline)) {
                throw new MikanException(
                        Kind.BUSY,
                        "All " + most + " sandboxes that sandbox.maxRunning allows were busy for "
                                + ROOM_WAIT.toSeconds() + " s. Try again later, or raise that setting.");
            }
        }
    }

    private boolean makeRoom(int most) {
        // Those that are starting are counted first, so that none is missed as it goes from starting to running.
        var taken = new HashSet<String>();
        for (String key : site.conversations().keys()) {
            site.locks().tryExclusive(starting(key), Duration.ZERO).ifPresentOrElse(Held::close, () -> taken.add(key));
        }
        Set<String> running = site.machines().runningKeys();
        taken.addAll(running);
        if (taken.size() < most) {
            return true;
        }
        // The times are read once, because they move while commands run.
        record Candidate(Conversation conversation, Instant lastUse) {}
        List<Candidate> candidates = running.stream()
                .flatMap(key -> site.conversations().byKey(key).stream())
                .map(conversation ->
                        new Candidate(conversation, conversation.lastUse().orElse(Instant.EPOCH)))
                .sorted(Comparator.comparing(Candidate::lastUse))
                .toList();
        int count = taken.size();
        for (Candidate candidate : candidates) {
            if (evict(candidate.conversation()) && --count < most) {
                return true;
            }
        }
        return false;
    }

    /** One sandbox's fault must not keep all the others from starting. */
    private boolean evict(Conversation conversation) {
        try {
            return stopIfIdle(conversation, Duration.ZERO, "sandbox.maxRunning was reached");
        } catch (MikanException e) {
            site.events()
                    .accept(new Event.Warning(
                            "Could not stop " + conversation.key() + " to make room. " + e.getMessage()));
            return false;
        }
    }

    private boolean isRunning(String key) {
        return site.machines().find(key).filter(Machine::running).isPresent();
    }

    private boolean hasIdled(Conversation conversation, Duration idle) {
        return idle.isZero()
                || !conversation
                        .lastUse()
                        .orElse(Instant.EPOCH)
                        .plus(idle)
                        .isAfter(site.clock().instant());
    }

    private static String starting(String key) {
        return "starting:" + key;
    }
}
