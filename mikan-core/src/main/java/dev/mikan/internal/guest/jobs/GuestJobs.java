package dev.mikan.internal.guest.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.BoundedBuffer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.shell.CommandScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** {@link Jobs} for every mode. jobs.sh is the other half. */
public final class GuestJobs implements Jobs {
    private static final GuestScript SCRIPT = GuestScript.load(GuestJobs.class, "jobs.sh");
    private static final Duration LIMIT = Duration.ofSeconds(30);
    private static final int NO_SUCH_JOB = 70;
    private static final int RUNNING = 71;
    private static final Pattern ID = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_-]{0,63}");
    private static final Pattern LINE = Pattern.compile(
            "^(" + ID + ") (RUNNING|EXITED|KILLED|LOST) (\\d{1,3}) (\\d{1,18}) (\\d{1,15}) (.*)$", Pattern.MULTILINE);

    /** What jobs need from their conversation. */
    public interface Host {
        String dataDirectory();

        GuestCommands guest();

        /**
         * Runs {@code launch} with the variables that a command gets, while no other job of this conversation is being
         * started, and keeps the sandbox from being stopped as idle afterwards.
         */
        Job launch(BiFunction<GuestCommands, Map<String, String>, Job> launch);

        /** Masks vault values. */
        String mask(String text);

        Instant now();

        void started(String id, String maskedCommand);
    }

    private final Host host;

    public GuestJobs(Host host) {
        this.host = host;
    }

    /** Whether a job runs in that sandbox. */
    public static boolean anyRunning(GuestCommands guest, String dataDirectory) {
        GuestCommands.Reply reply =
                guest.run(SCRIPT.with(dataDirectory, "busy").withTimeout(LIMIT), OutputStream.nullOutputStream());
        if (reply.code() != RUNNING) {
            reply.check("look for running jobs");
        }
        return reply.code() == RUNNING;
    }

    @Override
    public Job start(Command command) {
        return start("job-" + Hex.random(4), command);
    }

    @Override
    public Job start(String id, Command command) {
        checkId(id);
        if (command.stdin().isPresent() || command.timeout().isPresent()) {
            throw new MikanException(
                    Kind.INVALID,
                    "A job has no stdin and no timeout. Redirect from a file, and kill it when it is time.");
        }
        String masked = host.mask(command.script());
        Job job = host.launch((guest, vaultEnv) -> {
            var env = new LinkedHashMap<>(vaultEnv);
            env.putAll(command.env());
            String tag = Hex.random(8);
            Command launcher = SCRIPT.with(
                            host.dataDirectory(),
                            "start",
                            id,
                            tag,
                            String.valueOf(host.now().toEpochMilli()),
                            Text.line(masked))
                    .withStdin(CommandScript.forJob(command.script(), env, tag).getBytes(UTF_8));
            return one(guest, command.cwd().map(launcher::withCwd).orElse(launcher), "start", id);
        });
        host.started(id, masked);
        return job;
    }

    @Override
    public List<Job> list() {
        var lines = answer();
        host.guest()
                .run(SCRIPT.with(host.dataDirectory(), "list").withTimeout(LIMIT), lines)
                .check("list the jobs");
        return parse(lines).sorted(Comparator.comparing(Job::started)).toList();
    }

    @Override
    public Job get(String id) {
        return one(host.guest(), SCRIPT.with(host.dataDirectory(), "get", checkId(id)), "find", id);
    }

    @Override
    public long output(String id, long offset, OutputStream target) {
        if (offset < 0 || offset == Long.MAX_VALUE) {
            throw new MikanException(Kind.INVALID, "An offset must be a number of bytes from 0 up.");
        }
        var next = new AtomicLong(offset);
        var counted = new FilterOutputStream(target) {
            @Override
            public void write(byte[] bytes, int from, int length) throws IOException {
                target.write(bytes, from, length);
                next.addAndGet(length);
            }
        };
        Command tail = SCRIPT.with(host.dataDirectory(), "output", checkId(id), String.valueOf(offset + 1));
        check(host.guest().run(tail, counted), "read the output of", id);
        return next.get();
    }

    @Override
    public Job kill(String id) {
        return one(
                host.guest(),
                GuestScript.processTree().then(SCRIPT).with(host.dataDirectory(), "kill", checkId(id)),
                "kill",
                id);
    }

    private static Job one(GuestCommands guest, Command command, String verb, String id) {
        var line = answer();
        check(guest.run(command.withTimeout(LIMIT), line), verb, id);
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

    private static String checkId(String id) {
        if (!ID.matcher(id).matches()) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(id) + " is not a job id. Use up to 64 letters, digits, '_' and '-', such as build-1.");
        }
        return id;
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
