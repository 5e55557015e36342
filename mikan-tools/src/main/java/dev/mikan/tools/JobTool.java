package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Signal;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** The tool {@code job}. */
final class JobTool implements ToolCall.Handler {
    private static final int MAX_OFFERED = 10;
    private static final int SIGKILL_STATUS = 137;
    private static final String NO_JOBS = "There are no jobs. Start one with bash, with background set to true.";

    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        Jobs jobs = call.sandbox().jobs();
        Optional<String> given = call.arguments().text("id").map(String::strip);
        String action = given.isPresent()
                        || call.arguments().has("wait")
                        || call.arguments().has("offset")
                ? call.arguments().choice("action", "output", "list", "status", "kill", "signal")
                : call.arguments().choice("action", "list", "status", "output", "kill", "signal");
        if (action.equals("list")) {
            return list(call, jobs.list());
        }
        Job job;
        if (given.isPresent()) {
            try {
                job = jobs.get(given.get());
            } catch (MikanException e) {
                if (e.kind() != Kind.NOT_FOUND && e.kind() != Kind.INVALID) {
                    throw e;
                }
                return offer(call, "There is no job " + Text.quoted(call.mask().apply(given.get())) + ".", jobs.list());
            }
        } else {
            List<Job> all = jobs.list();
            if (all.size() != 1) {
                return offer(call, "The field 'id' is missing.", all);
            }
            job = all.getFirst();
        }
        return switch (action) {
            case "kill" -> call.done(describe(jobs.kill(job.id())));
            case "signal" ->
                call.done(describe(
                        jobs.signal(job.id(), Signal.parse(call.arguments().requiredText("signal")))));
            case "status" -> call.done(describe(await(call, job, Long.MAX_VALUE - 1)));
            default -> output(call, job);
        };
    }

    private static ToolResult list(ToolCall call, List<Job> jobs) {
        if (jobs.isEmpty()) {
            return call.done(NO_JOBS);
        }
        String all = call.mask().apply(describe(jobs));
        return ToolResult.of(
                Excerpt.fits(all)
                        ? all
                        : "[Older jobs are left out.]\n" + Excerpt.tail(all, Excerpt.MAX_BYTES, Excerpt.MAX_LINES),
                false);
    }

    private static ToolResult offer(ToolCall call, String problem, List<Job> jobs) {
        String way = jobs.isEmpty()
                ? NO_JOBS
                : "Give the id of one of " + (jobs.size() > MAX_OFFERED ? "the latest jobs, or list them all" : "these")
                        + ":\n" + describe(jobs.subList(Math.max(0, jobs.size() - MAX_OFFERED), jobs.size()));
        return ToolResult.of(call.mask().apply(problem + " " + way), true);
    }

    /** The job once it has written past {@code offset}, or has ended, or the call's {@code wait} is over. */
    private static Job await(ToolCall call, Job job, long offset) {
        return call.waitLimit()
                .map(wait -> call.sandbox().jobs().await(job.id(), offset, wait))
                .orElse(job);
    }

    private static ToolResult output(ToolCall call, Job found) throws IOException {
        long offset = call.arguments().count("offset", 0).orElse(0L);
        if (offset > found.outputBytes()) {
            return ToolResult.of(
                    "Job " + found.id() + " " + describeState(found) + ", and has only " + found.outputBytes()
                            + " bytes of output. Pass an offset up to that, or leave it out to read from the start.",
                    true);
        }
        // The state is from before the output is read: if the job had ended, the output is complete.
        Job job = await(call, found, offset);
        if (Thread.currentThread().isInterrupted()) {
            return ToolResult.of("Cancelled. The job goes on.", true);
        }
        String text = new JobExcerpt(call.sandbox().jobs(), job, call.mask()).from(Math.min(offset, job.outputBytes()));
        String note = (text.isEmpty() ? offset == 0 ? "No output. " : "No new output. " : "") + "Job " + job.id() + " "
                + describeState(job) + ".";
        if (job.state() == Job.State.RUNNING) {
            note += " For what comes next, pass offset " + job.outputBytes() + ".";
        } else if (job.exitCode().orElse(0) == SIGKILL_STATUS
                && call.sandbox().config().capabilities().contains(Capability.LIMITS)) {
            note += " The sandbox's memory limit may have killed it. " + SandboxTool.memoryAdvice(call.sandbox());
        } else if (job.exitCode().orElse(0) != 0) {
            note += ShellAdvice.afterFailure(call.sandbox(), text)
                    .map(advice -> " " + advice)
                    .orElse("");
        }
        return ToolResult.of(Excerpt.withNote(text, note), false);
    }

    private static String describe(List<Job> jobs) {
        return jobs.stream().map(JobTool::describe).collect(Collectors.joining("\n"));
    }

    private static String describe(Job job) {
        return "Job " + job.id() + " " + describeState(job) + ", with " + job.outputBytes() + " bytes of output: "
                + Text.line(job.command());
    }

    private static String describeState(Job job) {
        return switch (job.state()) {
            case RUNNING -> "is running";
            case EXITED -> "exited with code " + job.exitCode().orElseThrow();
            case KILLED -> "was killed";
            case LOST -> "is gone with no exit code, as when the sandbox stops";
        };
    }
}
