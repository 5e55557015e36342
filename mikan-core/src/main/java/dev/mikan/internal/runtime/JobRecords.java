package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.StartedJobs.Entry;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Announces each job's end once. A job is recorded on the host when it starts. Whoever first learns that it has ended, in any
 * process, removes the record and sends {@link Event.JobEnded}. {@link JobPoller} finds the ends that nobody asks about.
 */
record JobRecords(Services services) {
    static final String STOPPED = "its sandbox was stopped";
    static final String MIKAN_ENDED = "the mikan process that ran its sandbox ended";

    /** A guest forgets all but the last 100 jobs that ended, so it is asked well before that. */
    private static final int ASK_AT = 50;

    void add(Conversation conversation, Job job, String maskedCommand) {
        try {
            conversation
                    .startedJobs()
                    .add(new Entry(
                            job.id(),
                            job.started(),
                            place(),
                            services.activity().published().owner(),
                            services.can(Capability.LASTING_JOBS),
                            ActivityBoard.shorten(maskedCommand)));
        } catch (MikanException e) {
            services.events()
                    .warn("Job " + job.id() + " of " + conversation.key()
                            + " runs, but is missing from the activity, and its end will not be logged. "
                            + e.getMessage());
        }
        noteSeen(conversation, List.of(job));
    }

    /** Learns of the ends that the guest would forget when it starts a job with this id. */
    void beforeStart(Conversation conversation, String jobId, GuestJobs guest) {
        List<Entry> known = reachable(conversation);
        if (known.size() >= ASK_AT || known.stream().anyMatch(job -> job.id().equals(jobId))) {
            ask(conversation, guest);
        }
    }

    /** The recorded jobs whose sandbox this process can ask. */
    List<Entry> reachable(Conversation conversation) {
        return conversation.startedJobs().read().stream()
                .filter(this::isReachable)
                .toList();
    }

    boolean isReachable(Entry job) {
        return job.place().equals(place())
                && (job.lasting() || services.activity().published().isOwner(job.owner()));
    }

    /** Asks the guest about the recorded jobs, if there are any. */
    void ask(Conversation conversation, GuestJobs guest) {
        // Read first, so that each record is of a job that the guest knew before it was asked.
        List<Entry> known = reachable(conversation);
        if (known.isEmpty()) {
            return;
        }
        List<Job> seen = guest.find(known.stream().map(Entry::id).toList());
        for (Entry job : known) {
            seen.stream()
                    .filter(job::describes)
                    .findFirst()
                    .ifPresentOrElse(
                            now -> announceIfEnded(conversation, job, now),
                            () -> lose(conversation, List.of(job), "its record in the sandbox is gone"));
        }
    }

    /** Takes note of what the guest told a caller. */
    void noteSeen(Conversation conversation, List<Job> seen) {
        if (seen.stream().anyMatch(job -> job.state() != Job.State.RUNNING)) {
            for (Entry job : reachable(conversation)) {
                seen.stream()
                        .filter(job::describes)
                        .findFirst()
                        .ifPresent(now -> announceIfEnded(conversation, job, now));
            }
        }
    }

    /** Kills a job, and gives mikan's own reason for it in the event. */
    void kill(Conversation conversation, GuestJobs guest, Job running, String reason) {
        // Taken first, so that nobody who is polling the job announces its end without the reason.
        Optional<Entry> taken = reachable(conversation).stream()
                .filter(job -> job.describes(running))
                .findFirst()
                .filter(conversation.startedJobs()::remove);
        Job after = running;
        try {
            after = guest.kill(running.id());
        } finally {
            if (taken.isPresent() && after.state() == Job.State.RUNNING) {
                conversation.startedJobs().add(taken.get());
            } else if (taken.isPresent()) {
                send(conversation, taken.get(), after.state(), after.exitCode(), reason);
            }
        }
    }

    void lose(Conversation conversation, List<Entry> jobs, String reason) {
        for (Entry job : jobs) {
            if (conversation.startedJobs().remove(job)) {
                send(conversation, job, Job.State.LOST, OptionalInt.empty(), reason);
            }
        }
    }

    /** Announces the jobs that ended with a mikan process that was killed. */
    void loseOrphans(Conversation conversation) {
        List<Entry> mortal = conversation.startedJobs().read().stream()
                .filter(job -> !job.lasting() && !isReachable(job))
                .toList();
        if (!mortal.isEmpty()) {
            Set<String> live = services.activity().published().liveOwners();
            lose(
                    conversation,
                    mortal.stream().filter(job -> !live.contains(job.owner())).toList(),
                    MIKAN_ENDED);
        }
    }

    private void announceIfEnded(Conversation conversation, Entry job, Job now) {
        if (now.state() == Job.State.LOST) {
            lose(
                    conversation,
                    List.of(job),
                    "it is gone with no status, as when its sandbox stops or runs out of memory");
        } else if (now.state() != Job.State.RUNNING
                && conversation.startedJobs().remove(job)) {
            send(conversation, job, now.state(), now.exitCode(), "it was asked for");
        }
    }

    private void send(Conversation conversation, Entry job, Job.State state, OptionalInt exitCode, String reason) {
        services.events()
                .accept(new Event.JobEnded(
                        conversation.id(),
                        job.id(),
                        job.command(),
                        job.started(),
                        state,
                        exitCode,
                        state == Job.State.EXITED ? "" : reason));
    }

    /** A managed sandbox is the same one whatever image the mode names. */
    private String place() {
        return services.can(Capability.LIFECYCLE)
                ? services.mode().provider().scheme()
                : Text.escape(services.mode().toString());
    }
}
