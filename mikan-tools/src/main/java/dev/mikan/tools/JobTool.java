package dev.mikan.tools;

import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.stream.Collectors;

/** The tool {@code job}. */
final class JobTool implements ToolCall.Handler {
    @Override
    public ToolResult handle(ToolCall call) throws IOException {
        Jobs jobs = call.sandbox().jobs();
        var unused = call.arguments().requiredText("action");
        return switch (call.arguments().choice("action", "list", "status", "output", "kill")) {
            case "list" -> list(call, jobs.list());
            case "status" -> call.done(describe(jobs.get(call.arguments().requiredText("id"))));
            case "kill" -> call.done(describe(jobs.kill(call.arguments().requiredText("id"))));
            default -> output(call, jobs);
        };
    }

    private static ToolResult list(ToolCall call, List<Job> jobs) {
        if (jobs.isEmpty()) {
            return call.done("There are no jobs. Start one with bash, with background set to true.");
        }
        String all = jobs.stream().map(JobTool::describe).collect(Collectors.joining("\n"));
        return call.done(
                Excerpt.fits(all)
                        ? all
                        : "[Older jobs are left out.]\n" + Excerpt.tail(all, Excerpt.MAX_BYTES, Excerpt.MAX_LINES));
    }

    private ToolResult output(ToolCall call, Jobs jobs) throws IOException {
        String id = call.arguments().requiredText("id");
        long offset = call.arguments().count("offset", 0).orElse(0L);
        // Get the state before the output: if the job had already ended, the output is complete.
        Job job = jobs.get(id);
        try (var transcript = new Transcript(call)) {
            String note = "Job " + id + " " + describeState(job) + ".";
            if (job.state() == Job.State.RUNNING) {
                long next = transcript.appendAvailable(stream -> jobs.output(id, offset, stream));
                note += " For what comes next, pass offset " + Math.max(offset, next) + ".";
            } else {
                try (OutputStream stream = transcript.newStream()) {
                    var unused = jobs.output(id, offset, stream);
                }
            }
            String text = transcript.text();
            return ToolResult.of(Excerpt.withNote(text, text.isEmpty() ? "No output. " + note : note), false);
        }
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
