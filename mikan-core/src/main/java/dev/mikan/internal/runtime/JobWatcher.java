package dev.mikan.internal.runtime;

import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.lifecycle.JobFlags;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Locks.Held;
import dev.mikan.spi.Runner;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Keeps the {@link JobFlags} true to the guests. Asking a guest can take long, so it is done under no lock but that
 * conversation's own {@code jobs:KEY}, which keeps a job from starting between the answer and the lowering of the flag.
 */
final class JobWatcher {
    enum Answer {
        RUNNING,
        NONE_RUNNING,
        NO_ANSWER
    }

    /** Long enough for somebody else's question to a guest that answers. */
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(2);

    private final Services services;

    JobWatcher(Services services) {
        this.services = services;
    }

    /** Starts a job with the flag raised, while no other job of this conversation starts. */
    Job launch(Conversation conversation, Supplier<Job> start) {
        return services.store().locks().call(lockName(conversation), () -> {
            services.jobFlags().set(conversation, true);
            conversation.clearUnanswered();
            return start.get();
        });
    }

    /** Asks the guest, lowers the flag if no job runs, and announces the jobs that have ended. */
    Answer check(Conversation conversation, Runner runner) {
        Answer answer = updateFlag(conversation, runner);
        if (answer != Answer.NO_ANSWER) {
            String data = services.backend().layout(conversation.placement()).dataDirectory();
            try {
                // Outside the lock, since a listener may start the next job.
                new JobRecords(services).ask(conversation, new GuestJobs(Guest.scriptsAtRoot(runner), data));
            } catch (MikanException e) {
                // The records stay for the next question.
            }
        }
        return answer;
    }

    private Answer updateFlag(Conversation conversation, Runner runner) {
        try (Held lock = services.store()
                .locks()
                .tryExclusive(lockName(conversation), LOCK_TIMEOUT)
                .orElse(null)) {
            if (lock == null) {
                // A job is starting, or somebody else is asking.
                return Answer.RUNNING;
            }
            GuestLayout layout = services.backend().layout(conversation.placement());
            GuestCommands guest = Guest.scriptsAtRoot(runner);
            boolean running = new GuestJobs(guest, layout.dataDirectory()).anyRunning();
            // Either way a job was running when it was last looked for, so the idle time starts now.
            conversation.touch(services.clock().instant());
            conversation.clearUnanswered();
            services.jobFlags().set(conversation, running);
            return running ? Answer.RUNNING : Answer.NONE_RUNNING;
        } catch (MikanException e) {
            services.events()
                    .warn("Could not ask the sandbox " + conversation.key() + " about its jobs. " + e.getMessage());
            return Answer.NO_ANSWER;
        }
    }

    /** Like {@link #check}, on a thread of its own. If there is no open runner, or it fails, a new one is tried. */
    CompletableFuture<Answer> checkLater(Conversation conversation, Optional<Runner> open) {
        return Detached.start(() -> open.filter(Runner::connected)
                .map(runner -> check(conversation, runner))
                .filter(answer -> answer != Answer.NO_ANSWER)
                .orElseGet(() -> {
                    try (Runner runner = services.backend().runner(conversation.placement())) {
                        return check(conversation, runner);
                    }
                }));
    }

    /** Starts the idle time at the first of a run of unanswered questions, so that one fault never costs a job. */
    void noteUnanswered(Conversation conversation) {
        if (conversation.markUnanswered()) {
            conversation.touch(services.clock().instant());
        }
    }

    private static String lockName(Conversation conversation) {
        return "jobs:" + conversation.key();
    }
}
