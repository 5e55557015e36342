package dev.mikan.internal.runtime;

import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Signal;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.guest.jobs.GuestJobs;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.StopSignal;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** A conversation's {@link Jobs}. Each call takes a lease. */
record ConversationJobs(
        Services services,
        Sessions sessions,
        Operations operations,
        JobWatcher watcher,
        JobPoller poller,
        ConversationId id)
        implements Jobs {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(25);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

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
                new DiskLimit(services).refuseIfOver(lease.conversation(), "start a job");
                var records = new JobRecords(services);
                records.beforeStart(lease.conversation(), jobId, jobs(lease));
                String masked = lease.mask(command.script());
                PreparedCommand prepared = lease.whenAttached(() -> lease.prepare(command));
                Job job = watcher.launch(
                        lease.conversation(),
                        () -> jobs(lease)
                                .start(
                                        jobId,
                                        prepared,
                                        masked,
                                        services.clock().instant(),
                                        lease.settings().jobOutput()));
                services.events().accept(new Event.JobStarted(id, jobId, masked));
                records.add(lease.conversation(), job, masked);
                poller.watch(lease.conversation());
                return job;
            }
        });
    }

    @Override
    public List<Job> list() {
        return look(Purpose.MANAGE, GuestJobs::list);
    }

    @Override
    public Job get(String jobId) {
        GuestJobs.checkId(jobId);
        return lookAtOne(Purpose.MANAGE, jobs -> jobs.get(jobId));
    }

    @Override
    public long output(String jobId, long offset, OutputStream target) {
        return output(jobId, offset, Long.MAX_VALUE, target);
    }

    @Override
    public long output(String jobId, long offset, long end, OutputStream target) {
        checkRange(jobId, offset, end);
        return manage(jobs -> jobs.output(jobId, offset, end, target));
    }

    @Override
    public JobOutput read(String jobId, long offset, long end, OutputStream target) {
        checkRange(jobId, offset, end);
        return manage(jobs -> jobs.read(jobId, offset, end, target));
    }

    /** It asks at growing intervals, and holds no lease in between, so that any number of waits leave room for commands. */
    @Override
    public Job await(String jobId, long offset, Duration limit) {
        checkRange(jobId, offset, offset);
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(limit);
        Job job = get(jobId);
        for (long pause = FIRST_PAUSE.toNanos(); ; pause = Math.min(2 * pause, LONGEST_PAUSE.toNanos())) {
            long left = Math.max(0, nanos) - (System.nanoTime() - start);
            if (job.state() != Job.State.RUNNING || job.outputBytes() > offset || left <= 0) {
                return job;
            }
            try {
                TimeUnit.NANOSECONDS.sleep(Math.min(pause, left));
                job = lookAtOne(Purpose.WATCH, jobs -> jobs.get(jobId));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return job;
            } catch (MikanException e) {
                if (Thread.currentThread().isInterrupted()) {
                    return job;
                }
                throw e;
            }
        }
    }

    @Override
    public Job kill(String jobId) {
        GuestJobs.checkId(jobId);
        return lookAtOne(Purpose.MANAGE, jobs -> jobs.kill(jobId));
    }

    @Override
    public Job signal(String jobId, Signal signal) {
        GuestJobs.checkId(jobId);
        return lookAtOne(Purpose.MANAGE, jobs -> jobs.signal(jobId, signal));
    }

    private static void checkRange(String jobId, long offset, long end) {
        GuestJobs.checkId(jobId);
        if (offset < 0 || offset == Long.MAX_VALUE) {
            throw new MikanException(Kind.INVALID, "An offset must be a number of bytes from 0 up.");
        }
        if (end < offset) {
            throw new MikanException(Kind.INVALID, "The end is before the offset. Give an end from " + offset + " up.");
        }
    }

    private <T> T manage(Function<GuestJobs, T> work) {
        return withLease(Purpose.MANAGE, lease -> work.apply(jobs(lease)));
    }

    private Job lookAtOne(Purpose purpose, Function<GuestJobs, Job> work) {
        return look(purpose, jobs -> List.of(work.apply(jobs))).getFirst();
    }

    /** Announces the ends that the answer shows. */
    private List<Job> look(Purpose purpose, Function<GuestJobs, List<Job>> work) {
        return withLease(purpose, lease -> {
            List<Job> seen = work.apply(jobs(lease));
            new JobRecords(services).noteSeen(lease.conversation(), seen);
            return seen;
        });
    }

    private <T> T withLease(Purpose purpose, Function<Lease, T> work) {
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, purpose, stop)) {
                return work.apply(lease);
            }
        });
    }

    private static GuestJobs jobs(Lease lease) {
        return new GuestJobs(lease.scripts(), lease.layout().dataDirectory());
    }
}
