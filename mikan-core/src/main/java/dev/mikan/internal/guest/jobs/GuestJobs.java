package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Signal;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.guest.shell.CommandScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The background commands of one sandbox. jobs.sh is the other half. An id has passed {@link #checkId}. */
public final class GuestJobs {
    private static final GuestScript SCRIPT = GuestScript.load(GuestJobs.class, "jobs.sh");
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int NO_SUCH_JOB = 70;
    private static final int RUNNING = 71;

    /** A job keeps fewer than ten parts. This bounds the reading of one that outruns its reader, or that lies. */
    private static final int MAX_READS = 32;

    /** More than any job writes, and small enough for a shell's arithmetic. */
    private static final long MAX_OFFSET = 1L << 59;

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

    /** Starts a job. {@code label} is what listings show of the command, with no secret in it. {@code cap} is the most bytes of output to keep. */
    public Job start(String id, PreparedCommand command, String label, Instant now, long cap) {
        String tag = Hex.random(8);
        Command launcher = SCRIPT.with(
                        dataDirectory,
                        "start",
                        id,
                        tag,
                        String.valueOf(now.toEpochMilli()),
                        Text.line(label),
                        String.valueOf(cap))
                .withStdin(CommandScript.forJob(command, tag).getBytes(UTF_8));
        return one(command.cwd().map(launcher::withCwd).orElse(launcher), "start", id);
    }

    public List<Job> list() {
        var lines = answer();
        guest.run(SCRIPT.with(dataDirectory, "list").withTimeout(TIMEOUT), lines)
                .check("list the jobs");
        return parse(lines).sorted(Comparator.comparing(Job::started)).toList();
    }

    /** Those of these jobs that the guest knows. */
    public List<Job> find(List<String> ids) {
        var lines = answer();
        String[] parameters =
                Stream.concat(Stream.of(dataDirectory, "find"), ids.stream()).toArray(String[]::new);
        guest.run(SCRIPT.with(parameters).withTimeout(TIMEOUT), lines).check("look at the jobs");
        return parse(lines).limit(ids.size()).toList();
    }

    public Job get(String id) {
        return one(SCRIPT.with(dataDirectory, "get", id), "find", id);
    }

    /** Reads up to {@code end}, or as far as the job had written at first, with a line for each gap. Returns the next offset. */
    public long output(String id, long offset, long end, OutputStream target) {
        long next = offset;
        long stop = end;
        for (int reads = 0; reads == 0 || (next < stop && reads < MAX_READS); reads++) {
            long from = next;
            var part = new PartReader(id, Math.min(from, MAX_OFFSET), stop, target, start -> {
                if (Math.min(start, end) > from) {
                    target.write(gapNote(from, Math.min(start, end)).getBytes(UTF_8));
                }
                return true;
            });
            fetch(id, from, stop, part);
            stop = Math.min(stop, part.header().size());
            next = Math.max(from, Math.min(part.next(), end));
        }
        return next;
    }

    /** Reads one unbroken stretch. */
    public JobOutput read(String id, long offset, long end, OutputStream target) {
        var part = new PartReader(id, Math.min(offset, MAX_OFFSET), end, target, start -> true);
        fetch(id, offset, end, part);
        long start = Math.max(offset, part.header().start());
        long next = Math.max(start, part.next());
        long stop = Math.min(end, part.header().size());
        for (int reads = 1; next < stop && !part.header().dropped(next) && reads < MAX_READS; reads++) {
            long from = next;
            part = new PartReader(id, from, stop, target, found -> found == from);
            fetch(id, from, stop, part);
            next = part.next();
        }
        PartReader.Header last = part.header();
        return new JobOutput(start, next, last.gapStart(), last.gapEnd(), Command.quote(last.directory()) + "/output*");
    }

    private void fetch(String id, long offset, long end, PartReader part) {
        Command read = SCRIPT.with(
                dataDirectory,
                "output",
                id,
                String.valueOf(Math.min(offset, MAX_OFFSET)),
                String.valueOf(Math.min(end, MAX_OFFSET)));
        check(guest.run(read, part), "read the output of", id);
    }

    private static String gapNote(long start, long end) {
        return "\n[mikan: the output from offset " + start + " to " + end + " was dropped, past sandbox.jobOutput.]\n";
    }

    public Job kill(String id) {
        return one(GuestScript.processTree().then(SCRIPT).with(dataDirectory, "kill", id), "kill", id);
    }

    /** KILL would also end the processes that record the job's output and status, so it goes through {@link #kill}. */
    public Job signal(String id, Signal signal) {
        return signal == Signal.KILL
                ? kill(id)
                : one(SCRIPT.with(dataDirectory, "signal", id, signal.name()), "signal", id);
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
        return parse(line).findFirst().orElseThrow(() -> PartReader.changed(id));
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
