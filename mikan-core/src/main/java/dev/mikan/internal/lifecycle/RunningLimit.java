package dev.mikan.internal.lifecycle;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Machines;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Keeps the running machines within {@code sandbox.maxRunning}, across processes.
 *
 * <p>A machine counts while it runs and while it starts. One that starts holds the lock {@code starting:KEY}, and has a
 * file of that name in {@code STATE/starting}, so that counting costs the same however many conversations are known.
 * Counting happens under the lock {@code room}. Stopping a machine to make room can be slow, and happens outside it.
 */
final class RunningLimit {
    private final Machines machines;
    private final Store store;
    private final SandboxLocks locks;
    private final JobFlags jobs;
    private final IdleStopper stopper;
    private final Consumer<Event> events;
    private final Path starting;

    RunningLimit(
            Machines machines,
            Store store,
            SandboxLocks locks,
            JobFlags jobs,
            IdleStopper stopper,
            Consumer<Event> events) {
        this.machines = machines;
        this.store = store;
        this.locks = locks;
        this.jobs = jobs;
        this.stopper = stopper;
        this.events = events;
        this.starting = store.state().root().resolve("starting");
    }

    /** Counts the machine as running until the result is closed, with no look at the limit. */
    Held hold(String key) {
        Held lock = store.locks().exclusive("starting:" + key);
        Path marker = starting.resolve(key);
        try {
            PrivateFiles.writeUnsynced(marker, "");
        } catch (MikanException e) {
            // On a full disk the limit may be passed for a moment, which is better than a start that fails.
        }
        return () -> {
            var unused = marker.toFile().delete();
            lock.close();
        };
    }

    /** Holds a place for a machine that is about to start, and stops the longest-idle ones if need be. */
    Optional<Held> reserve(String key, int maxRunning) {
        // Mark this start first, so that a start which does check the limit counts it.
        Held place = hold(key);
        try {
            if (!store.conversations().hasMoreThan(maxRunning)) {
                return Optional.of(place);
            }
        } catch (MikanException e) {
            // The count below does not need that directory.
        }
        place.close();
        var tried = new HashSet<String>();
        while (true) {
            Set<String> running;
            try (Held counting = store.locks().exclusive("room")) {
                // Those that are starting come first, so that none is missed as it goes from starting to running.
                Set<String> taken = startingKeys();
                running = machines.runningKeys();
                taken.addAll(running);
                if (taken.size() < maxRunning) {
                    return Optional.of(hold(key));
                }
            }
            List<Conversation> candidates = longestIdleFirst(running);
            var damaged = new TreeSet<>(running);
            candidates.forEach(one -> damaged.remove(one.key()));
            if (candidates.stream()
                            .noneMatch(one -> tried.add(one.key()) && evict(one.key(), () -> stopUnlessFlagged(one)))
                    && damaged.stream()
                            .noneMatch(other -> tried.add(other) && evict(other, () -> stopDamaged(other)))) {
                return Optional.empty();
            }
        }
    }

    /** The running conversations whose job flag is raised. */
    List<Conversation> flagged() {
        return longestIdleFirst(machines.runningKeys()).stream()
                .filter(jobs::isRaised)
                .toList();
    }

    /** Also deletes the files of starts whose process was killed. */
    private Set<String> startingKeys() {
        var keys = new HashSet<String>();
        for (Path marker : PrivateFiles.entries(starting)) {
            String key = marker.getFileName().toString();
            try (Held abandoned =
                    store.locks().tryExclusive("starting:" + key, Duration.ZERO).orElse(null)) {
                if (abandoned == null) {
                    keys.add(key);
                } else {
                    PrivateFiles.delete(marker);
                }
            }
        }
        return keys;
    }

    private List<Conversation> longestIdleFirst(Set<String> keys) {
        // The times are read once, because they move while commands run.
        return store.conversations().byKeys(keys, fault -> {}).stream()
                .map(conversation ->
                        Map.entry(conversation, conversation.lastUse().orElse(Instant.EPOCH)))
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Returns whether the machine no longer runs. One machine's fault must not keep the others from starting. */
    private boolean evict(String key, BooleanSupplier stop) {
        try (Held both = locks.tryBoth(key).orElse(null)) {
            return both != null && stop.getAsBoolean();
        } catch (MikanException e) {
            events.accept(new Event.Warning("Could not stop " + key + " to make room. " + e.getMessage()));
            return false;
        }
    }

    private boolean stopUnlessFlagged(Conversation conversation) {
        if (jobs.isRaised(conversation)) {
            return false;
        }
        var unused = stopper.stop(conversation, "sandbox.maxRunning was reached");
        return true;
    }

    /** The last resort, because nothing says whether a conversation with a damaged record runs a job. */
    private boolean stopDamaged(String key) {
        machines.stop(key);
        events.accept(
                new Event.Warning("Stopped " + key + ", whose record is damaged, to make room. Run mikan doctor."));
        return true;
    }
}
