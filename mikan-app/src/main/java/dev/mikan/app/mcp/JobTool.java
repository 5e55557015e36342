package dev.mikan.app.mcp;

import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.internal.util.Text;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** The tool {@code job}. */
final class JobTool implements Call.Handler {
    private final Path state;

    JobTool(Path state) {
        this.state = state;
    }

    @Override
    public CallToolResult handle(Call call) throws IOException {
        Jobs jobs = call.sandbox().jobs();
        var unused = call.arguments().requiredText("action");
        return switch (call.arguments().choice("action", "list", "status", "output", "kill")) {
            case "list" -> list(call, jobs.list());
            case "status" -> call.done(describe(jobs.get(call.arguments().requiredText("id"))));
            case "kill" -> call.done(describe(jobs.kill(call.arguments().requiredText("id"))));
            default -> output(call, jobs);
        };
    }

    private static CallToolResult list(Call call, List<Job> jobs) {
        if (jobs.isEmpty()) {
            return call.done("There are no jobs. Start one with bash, with background set to true.");
        }
        String all = jobs.stream().map(JobTool::describe).collect(Collectors.joining("\n"));
        return call.done(
                Excerpt.fits(all)
                        ? all
                        : "[Older jobs are left out.]\n" + Excerpt.tail(all, Excerpt.MAX_BYTES, Excerpt.MAX_LINES));
    }

    private CallToolResult output(Call call, Jobs jobs) throws IOException {
        String id = call.arguments().requiredText("id");
        long offset = call.arguments().count("offset", 0).orElse(0L);
        // Asked first: a job that had ended by then has no more output to come.
        Job job = jobs.get(id);
        try (var transcript = new Transcript(call, state)) {
            String note = "Job " + id + " " + standing(job) + ".";
            if (job.state() == Job.State.RUNNING) {
                long next = transcript.takeSoFar(inlet -> jobs.output(id, offset, inlet));
                note += " For what comes next, pass offset " + Math.max(offset, next) + ".";
            } else {
                try (OutputStream inlet = transcript.inlet()) {
                    var unused = jobs.output(id, offset, inlet);
                }
            }
            String text = transcript.text();
            return Call.reply(Excerpt.noted(text, text.isEmpty() ? "No output. " + note : note), false);
        }
    }

    private static String describe(Job job) {
        return "Job " + job.id() + " " + standing(job) + ", with " + job.outputBytes() + " bytes of output: "
                + Text.line(job.command());
    }

    private static String standing(Job job) {
        return switch (job.state()) {
            case RUNNING -> "is running";
            case EXITED -> "exited with code " + job.exitCode().orElseThrow();
            case KILLED -> "was killed";
            case LOST -> "is gone with no exit code, as when the sandbox stops";
        };
    }
}
