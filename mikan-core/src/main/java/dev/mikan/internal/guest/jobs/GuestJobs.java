package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.guest.shell.CommandScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The background commands of one sandbox. jobs.sh is the other half. An id has passed {@link #checkId}. */
public final class GuestJobs {
    private static final GuestScript SCRIPT = GuestScript.load(GuestJobs.class, "jobs.sh");
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int NO_SUCH_JOB = 70;
    private static final int RUNNING = 71;
    private static final Pattern ID = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_-]{0,63}");
    private static final Pattern LINE = Pattern.compile(
            "^(" + ID + ") (RUNNING|EXITED|KILLED|LOST) (\\d{1,3}) (\\d{1,18}) (\\d{1,15}) (.*)$", Pattern.MULTILINE);

    private final GuestCommands guest;
    private final String dataDirectory;

    public GuestJobs(GuestCommands guest, String dataDirectory) {
        this.guest = guest;
        this.dataDirectory = dataDirectory;
    }

    public boolean anyRunning() {
        GuestCommands.Reply reply =
                guest.run(SCRIPT.with(dataDirectory, "busy").withTimeout(TIMEOUT), OutputStream.nullOutputStream());
        if (reply.code() != RUNNING) {
            reply.check("look for running jobs");
        }
        return reply.code() == RUNNING;
    }

    /** Starts a job. {@code label} is what listings show of the command, with no secret in it. */
    public Job start(String id, PreparedCommand command, String label, Instant now) {
        String tag = Hex.random(8);
        Command launcher = SCRIPT.with(
                        dataDirectory, "start", id, tag, String.valueOf(now.toEpochMilli()), Text.line(label))
                .withStdin(CommandScript.forJob(command, tag).getBytes(UTF_8));
        return one(command.cwd().map(launcher::withCwd).orElse(launcher), "start", id);
    }

    public List<Job> list() {
        var lines = answer();
        guest.run(SCRIPT.with(dataDirectory, "list").withTimeout(TIMEOUT), lines)
                .check("list the jobs");
        return parse(lines).sorted(Comparator.comparing(Job::started)).toList();
    }

    public Job get(String id) {
        return one(SCRIPT.with(dataDirectory, "get", id), "find", id);
    }

    /** Returns the next offset. */
    public long output(String id, long offset, OutputStream target) {
        var next = new AtomicLong(offset);
        var counted = new FilterOutputStream(target) {
            @Override
            public void write(byte[] bytes, int from, int length) throws IOException {
                target.write(bytes, from, length);
                next.addAndGet(length);
            }
        };
        Command tail = SCRIPT.with(dataDirectory, "output", id, String.valueOf(offset + 1));
        check(guest.run(tail, counted), "read the output of", id);
        return next.get();
    }

    public Job kill(String id) {
        return one(GuestScript.processTree().then(SCRIPT).with(dataDirectory, "kill", id), "kill", id);
    }

    /** Ends every job, and deletes the data directory. */
    public void eraseAll() {
        guest.run(
                        GuestScript.processTree()
                                .then(SCRIPT)
                                .with(dataDirectory, "erase")
                                .withTimeout(TIMEOUT),
                        OutputStream.nullOutputStream())
                .check("end the jobs and delete their files");
    }

    private Job one(Command command, String verb, String id) {
        var line = answer();
        check(guest.run(command.withTimeout(TIMEOUT), line), verb, id);
        return parse(line)
                .findFirst()
                .orElseThrow(() -> new MikanException(
                        Kind.UNAVAILABLE, "The files of job " + id + " were changed in the sandbox. Start it again."));
    }

    private static void check(GuestCommands.Reply reply, String verb, String id) {
        switch (reply.code()) {
            case NO_SUCH_JOB ->
                throw new MikanException(Kind.NOT_FOUND, "There is no job " + id + ". List the jobs to see their ids.");
            case RUNNING ->
                throw new MikanException(Kind.CONFLICT, "Job " + id + " is still running. Kill it, or use another id.");
            default -> reply.check(verb + " job " + id);
        }
    }

    public static void checkId(String id) {
        if (!ID.matcher(id).matches()) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(id) + " is not a job id. Use up to 64 letters, digits, '_' and '-', such as build-1.");
        }
    }

    private static BoundedBuffer answer() {
        return new BoundedBuffer("The list of jobs is over the limit of 16 MiB. Delete old ones in the sandbox.");
    }

    private static Stream<Job> parse(BoundedBuffer lines) {
        return LINE.matcher(lines.text()).results().map(line -> {
            Job.State state = Job.State.valueOf(line.group(2));
            return new Job(
                    line.group(1),
                    Text.line(line.group(6)),
                    state,
                    state == Job.State.EXITED ? OptionalInt.of(Integer.parseInt(line.group(3))) : OptionalInt.empty(),
                    Instant.ofEpochMilli(Long.parseLong(line.group(5))),
                    Long.parseLong(line.group(4)));
        });
    }
}
