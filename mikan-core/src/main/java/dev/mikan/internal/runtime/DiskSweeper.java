package dev.mikan.internal.runtime;

import dev.mikan.DiskUse;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.conversation.StoredDiskUse.Measurement;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps the conversations' disk figures fresh, and stops the jobs of those that are over {@code sandbox.disk}.
 *
 * <p>A conversation is measured if it may have changed: it runs, it has run or been used since, or its snapshots changed. One
 * at rest is measured once a day, since its files can be changed from outside. In the background, a conversation with a limit
 * is measured at each sweep and any other at every tenth, and a slow one for at most a tenth of the time.
 */
final class DiskSweeper {
    private static final int PAUSE_FACTOR = 10;
    private static final int MAX_KILLS = 100;
    private static final Duration AT_REST_PERIOD = Duration.ofDays(1);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private final Services services;
    private final Sessions sessions;
    private final JobRecords jobRecords;
    private final Throttle throttle = new Throttle(2);
    private final Map<String, CompletableFuture<Boolean>> measuring = new ConcurrentHashMap<>();

    /** By key, the {@link System#nanoTime} until which the background leaves a slow conversation alone. */
    private final Map<String, Long> pausedUntil = new ConcurrentHashMap<>();

    private final Set<String> failing = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    DiskSweeper(Services services, Sessions sessions) {
        this.services = services;
        this.sessions = sessions;
        this.jobRecords = new JobRecords(services);
    }

    /**
     * Starts the measurements that are due, and waits for none.
     *
     * @param period the time between sweeps in the background, or zero for a sweep that was asked for
     */
    CompletableFuture<?> sweep(Duration period) {
        Conversations conversations = services.store().conversations();
        List<Conversation> all = conversations.byKeys(conversations.keys(), fault -> {});
        var running = new HashSet<String>();
        if (!all.isEmpty()) {
            services.backend().machines().ifPresent(machines -> {
                running.addAll(machines.runningKeys());
                running.addAll(machines.runningElsewhere());
            });
        }
        failing.retainAll(all.stream().map(Conversation::key).collect(Collectors.toSet()));
        pausedUntil.values().removeIf(until -> System.nanoTime() - until >= 0);
        var started = new ArrayList<CompletableFuture<Boolean>>();
        for (Conversation conversation : all) {
            try {
                if (isDue(conversation, running.contains(conversation.key()), period)) {
                    started.add(start(conversation));
                }
            } catch (MikanException e) {
                warnOnce(conversation, List.of(String.valueOf(e.getMessage())));
            }
        }
        return CompletableFuture.allOf(started.toArray(CompletableFuture<?>[]::new));
    }

    private boolean isDue(Conversation conversation, boolean running, Duration period) {
        if (!period.isZero()
                && (measuring.containsKey(conversation.key()) || pausedUntil.containsKey(conversation.key()))) {
            return false;
        }
        Measurement last = conversation.diskUse().measurement().orElse(null);
        if (last == null) {
            return conversation.isListed();
        }
        Instant measured = last.use().measured();
        Duration age = Duration.between(measured, services.clock().instant()).abs();
        boolean mayHaveChanged = running
                || !last.atRest()
                || age.compareTo(AT_REST_PERIOD) > 0
                || !conversation.lastUse().orElse(Instant.EPOCH).isBefore(measured)
                || snapshotsChangedSince(conversation, measured);
        return mayHaveChanged
                && (age.compareTo(period.multipliedBy(PAUSE_FACTOR)) >= 0
                        || services.store()
                                .settingsForUpkeep(conversation)
                                .disk()
                                .isPresent());
    }

    private boolean snapshotsChangedSince(Conversation conversation, Instant time) {
        Path snapshots = services.store().state().snapshots(conversation.key());
        return snapshots.toFile().exists()
                && Stream.concat(Stream.of(snapshots), PrivateFiles.entries(snapshots).stream())
                        .anyMatch(path -> path.toFile().lastModified() >= time.toEpochMilli());
    }

    private CompletableFuture<Boolean> start(Conversation conversation) {
        CompletableFuture<Boolean> work = throttle.start(() -> !closed && measureAndEnforce(conversation));
        measuring.put(conversation.key(), work);
        return work.whenComplete((done, failure) -> measuring.remove(conversation.key(), work));
    }

    private boolean measureAndEnforce(Conversation conversation) {
        var faults = new ArrayList<String>();
        try {
            Settings settings = services.store().settingsForUpkeep(conversation);
            boolean wasOver = DiskLimit.wasOver(conversation, settings).isPresent();
            long start = System.nanoTime();
            DiskUse use = DiskMeter.measure(services, conversation, faults::add);
            pausedUntil.put(conversation.key(), start + PAUSE_FACTOR * (System.nanoTime() - start));
            Optional<String> excess = DiskLimit.excess(use, settings);
            if (excess.isPresent()) {
                if (!wasOver) {
                    services.events()
                            .warn("The jobs, uploads and snapshots of " + conversation.key() + " are refused, because "
                                    + excess.get() + ".");
                }
                stopJobs(conversation, excess.get());
            }
        } catch (MikanException e) {
            faults.add("Could not look after the disk of " + conversation.key() + ". " + e.getMessage());
        }
        warnOnce(conversation, faults);
        return true;
    }

    private void stopJobs(Conversation conversation, String reason) {
        // Only the lifecycle lowers the flag, so it says nothing in a mode that has none.
        boolean flagged =
                services.backend().machines().isPresent() && services.jobFlags().isRaised(conversation);
        if ((!flagged && jobRecords.reachable(conversation).isEmpty()) || !sessions.isRunning(conversation)) {
            return;
        }
        String data = services.backend().layout(conversation.placement()).dataDirectory();
        var unused = sessions.withoutLease(conversation, guest -> {
            var jobs = new GuestJobs(guest, data);
            jobs.list().stream()
                    .filter(job -> job.state() == Job.State.RUNNING)
                    .limit(MAX_KILLS)
                    .forEach(job -> {
                        jobRecords.kill(conversation, jobs, job, reason);
                        sessions.notices()
                                .add(conversation.id(), "Job " + job.id() + " was stopped, because of sandbox.disk.");
                    });
            return true;
        });
    }

    /** A fault that lasts is worth one warning. */
    private void warnOnce(Conversation conversation, List<String> faults) {
        if (faults.isEmpty()) {
            failing.remove(conversation.key());
        } else if (!closed && failing.add(conversation.key())) {
            services.events().warn(faults.getFirst());
        }
    }

    /** Gives the measurements in progress a moment to finish, and starts no more. */
    void close() {
        closed = true;
        var all = CompletableFuture.allOf(measuring.values().toArray(CompletableFuture<?>[]::new));
        var unused = Detached.join(all.handle((done, failure) -> true), () -> {}, CLOSE_TIMEOUT.toNanos());
    }
}
