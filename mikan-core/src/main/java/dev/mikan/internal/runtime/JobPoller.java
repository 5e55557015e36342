package dev.mikan.internal.runtime;

import dev.mikan.Activity;
import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.conversation.StartedJobs.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Asks guests whether their {@link JobRecords recorded jobs} have ended. It takes no lease and starts no sandbox, and a job
 * whose guest does not answer keeps its record.
 */
final class JobPoller {
    private static final Duration LIST_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(3);

    private record Question(CompletableFuture<Boolean> answered, long askedNanos) {}

    private final Services services;
    private final Sessions sessions;
    private final JobRecords records;
    private final Throttle throttle = new Throttle(16);
    private final Map<String, Question> questions = new ConcurrentHashMap<>();
    private final Map<String, Conversation> watched = new ConcurrentHashMap<>();
    private volatile boolean closed;

    JobPoller(Services services, Sessions sessions) {
        this.services = services;
        this.sessions = sessions;
        this.records = new JobRecords(services);
    }

    /** The jobs that run now. One that cannot be asked about from here counts while the process that started it runs. */
    List<Activity> running() {
        List<Conversation> all = withRecords();
        await(pollAll(all), LIST_TIMEOUT);
        Set<String> live = services.activity().published().liveOwners();
        var running = new ArrayList<Activity>();
        for (Conversation conversation : all) {
            for (Entry job : conversation.startedJobs().read()) {
                if (records.isReachable(job) || live.contains(job.owner())) {
                    running.add(
                            new Activity(conversation.id(), Activity.Kind.JOB, job.id(), job.command(), job.started()));
                }
            }
        }
        return running;
    }

    /** Asks all but those whose keys are given. A sandbox that sleeps by itself is left in peace. */
    CompletableFuture<Boolean> sweep(Set<String> askedAlready) {
        return services.backend().isKeptAwakeByStreams()
                ? CompletableFuture.completedFuture(true)
                : pollAll(withRecords().stream()
                        .filter(conversation -> !askedAlready.contains(conversation.key()))
                        .toList());
    }

    /** Call it when a job has started. Where no other process can ask its sandbox, this one keeps asking. */
    void watch(Conversation conversation) {
        if (!services.can(Capability.LASTING_JOBS) && watched.putIfAbsent(conversation.key(), conversation) == null) {
            Thread.startVirtualThread(() -> {
                long pause = FIRST_PAUSE.toNanos();
                do {
                    LockSupport.parkNanos(pause);
                    pause = Math.min(pause + pause / 4, LONGEST_PAUSE.toNanos());
                    poll(conversation).join();
                } while (!closed && keepsWatching(conversation));
            });
        }
    }

    /** One step with {@link #watch}, so that a job which starts just now is not missed. */
    private boolean keepsWatching(Conversation conversation) {
        return watched.computeIfPresent(conversation.key(), (key, same) -> mayHaveJobs(conversation) ? same : null)
                != null;
    }

    private boolean mayHaveJobs(Conversation conversation) {
        try {
            return !records.reachable(conversation).isEmpty();
        } catch (MikanException e) {
            return true;
        }
    }

    /** Waits only a moment for the answer, since a stuck guest must not delay its own stop. */
    void pollBriefly(Conversation conversation) {
        await(poll(conversation), STOP_TIMEOUT);
    }

    /** Announces the jobs that end with this process. */
    void close() {
        List<Conversation> ending = List.copyOf(watched.values());
        await(pollAll(ending), STOP_TIMEOUT);
        closed = true;
        try {
            ending.forEach(one -> records.lose(one, records.reachable(one), JobRecords.MIKAN_ENDED));
        } catch (MikanException e) {
            services.events().warn(e);
        }
    }

    private List<Conversation> withRecords() {
        Conversations conversations = services.store().conversations();
        return conversations.byKeys(conversations.keysWithStartedJobs(), fault -> {});
    }

    private CompletableFuture<Boolean> pollAll(Collection<Conversation> all) {
        return CompletableFuture.allOf(all.stream().map(this::poll).toArray(CompletableFuture<?>[]::new))
                .thenApply(unused -> true);
    }

    /** A guest that is slow to answer is not asked again meanwhile. */
    private CompletableFuture<Boolean> poll(Conversation conversation) {
        Question oldest = questions.get(conversation.key());
        if (oldest != null && System.nanoTime() - oldest.askedNanos() > LIST_TIMEOUT.toNanos()) {
            return oldest.answered();
        }
        var question = new Question(throttle.start(() -> ask(conversation)), System.nanoTime());
        questions.putIfAbsent(conversation.key(), question);
        return question.answered().whenComplete((answered, failure) -> questions.remove(conversation.key(), question));
    }

    private boolean ask(Conversation conversation) {
        try {
            if (closed) {
                return false;
            }
            records.loseOrphans(conversation);
            List<Entry> known = records.reachable(conversation);
            if (known.isEmpty()) {
                return true;
            }
            if (!sessions.isRunning(conversation)) {
                records.lose(conversation, known, JobRecords.STOPPED);
                return true;
            }
            String data = services.backend().layout(conversation.placement()).dataDirectory();
            return sessions.withoutLease(conversation, guest -> {
                records.ask(conversation, new GuestJobs(guest, data));
                return true;
            });
        } catch (MikanException e) {
            // The sweeper warns of a guest that does not answer.
            return false;
        }
    }

    private static void await(CompletableFuture<Boolean> answers, Duration limit) {
        var unused = Detached.join(answers, () -> {}, limit.toNanos());
    }
}
