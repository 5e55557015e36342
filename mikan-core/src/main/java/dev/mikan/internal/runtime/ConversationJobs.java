package dev.mikan.internal.runtime;

import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.StopSignal;
import java.io.OutputStream;
import java.util.List;
import java.util.function.Function;

/** A conversation's {@link Jobs}. Each call takes a lease. */
record ConversationJobs(
        Services services, Sessions sessions, Operations operations, JobWatcher watcher, ConversationId id)
        implements Jobs {

    @Override
    public Job start(Command command) {
        return start("job-" + Hex.random(4), command);
    }

    @Override
    public Job start(String jobId, Command command) {
        GuestJobs.checkId(jobId);
        if (command.stdin().isPresent() || command.timeout().isPresent()) {
            throw new MikanException(
                    Kind.INVALID,
                    "A job has no stdin and no timeout. Redirect from a file, and kill it when it is time.");
        }
        return operations.call(stop -> {
            // Not cancelled halfway, which could leave a job that nobody was told of.
            try (Lease lease = sessions.acquire(id, Purpose.WORK, new StopSignal())) {
                String masked = lease.mask(command.script());
                Job job = watcher.launch(
                        lease.conversation(),
                        () -> jobs(lease)
                                .start(
                                        jobId,
                                        lease.prepare(command),
                                        masked,
                                        services.clock().instant()));
                services.events().accept(new Event.JobStarted(id, jobId, masked));
                return job;
            }
        });
    }

    @Override
    public List<Job> list() {
        return manage(GuestJobs::list);
    }

    @Override
    public Job get(String jobId) {
        GuestJobs.checkId(jobId);
        return manage(jobs -> jobs.get(jobId));
    }

    @Override
    public long output(String jobId, long offset, OutputStream target) {
        GuestJobs.checkId(jobId);
        if (offset < 0 || offset == Long.MAX_VALUE) {
            throw new MikanException(Kind.INVALID, "An offset must be a number of bytes from 0 up.");
        }
        return manage(jobs -> jobs.output(jobId, offset, target));
    }

    @Override
    public Job kill(String jobId) {
        GuestJobs.checkId(jobId);
        return manage(jobs -> jobs.kill(jobId));
    }

    private <T> T manage(Function<GuestJobs, T> work) {
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.MANAGE, stop)) {
                return work.apply(jobs(lease));
            }
        });
    }

    private static GuestJobs jobs(Lease lease) {
        return new GuestJobs(lease.scripts(), lease.layout().dataDirectory());
    }
}
