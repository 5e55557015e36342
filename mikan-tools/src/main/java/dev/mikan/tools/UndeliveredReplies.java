package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SecretMask;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Commands whose replies the model may never get, because its client cancelled or has waited too long. The conversation's
 * next reply, of whichever tool, tells what became of them.
 *
 * <p>They are kept in memory. Each carries the random value of a file that a purge deletes, so that a purge by any process
 * ends them.
 */
final class UndeliveredReplies {
    static final int MAX_OUTPUT_BYTES = 8000;

    private static final int MAX_OUTPUT_LINES = 200;
    private static final int MAX_CALLS = 4;

    private static final PerConversation<List<Call>> CALLS = new PerConversation<>();

    /** What became of a command, as words that follow its text, and the end of its output. Both are masked. */
    record Report(String fate, String output) {}

    /** A command that has been registered. */
    static final class Call {
        private final String command;
        private final byte[] stamp;
        private volatile Supplier<Report> report;

        private Call(String command, byte[] stamp, Supplier<Report> report) {
            this.command = command;
            this.stamp = stamp;
            this.report = report;
        }
    }

    private UndeliveredReplies() {}

    /**
     * Registers a command while it still runs, when no purge can come between. {@code command} is masked.
     *
     * @param known what an earlier registration of it returned
     */
    static Call add(Sandbox sandbox, String command, Supplier<Report> soFar, @Nullable Call known) {
        Call call = known == null ? new Call(Text.quoted(command), stamp(sandbox), soFar) : known;
        put(sandbox, call);
        return call;
    }

    /** Gives the final report. With {@code again}, it is told even if an earlier one has been. */
    static void finish(Sandbox sandbox, Call call, Report last, boolean again) {
        call.report = () -> last;
        if (again) {
            put(sandbox, call);
        }
    }

    /** Makes a call. If its own reply is sure to be heard, that gets the reports that it has room for. Each is told once. */
    static ToolResult tellAfter(Sandbox sandbox, Duration patience, Supplier<ToolResult> call) {
        long start = System.nanoTime();
        ToolResult result = call.get();
        if (!CALLS.has(sandbox)
                || Thread.currentThread().isInterrupted()
                || Duration.ofNanos(System.nanoTime() - start).compareTo(patience) >= 0) {
            return result;
        }
        try {
            return tell(sandbox, result);
        } catch (MikanException e) {
            // With a vault or a state directory that cannot be read, no report is safe to give.
            return result;
        }
    }

    private static ToolResult tell(Sandbox sandbox, ToolResult result) {
        // The vault may have gained a secret since a report was made.
        SecretMask mask = sandbox.vault().mask();
        var taken = new ArrayList<Call>();
        var unused = CALLS.update(sandbox, calls -> {
            taken.addAll(calls == null ? List.of() : calls);
            return null;
        });
        if (taken.isEmpty()) {
            return result;
        }
        byte[] stamp = PrivateFiles.read(stampFile(sandbox)).orElse(null);
        taken.removeIf(call -> !Arrays.equals(call.stamp, stamp));
        String text = result.text();
        for (Call call : taken) {
            Report report = call.report.get();
            String output = Excerpt.tail(mask.apply(report.output()), MAX_OUTPUT_BYTES, MAX_OUTPUT_LINES);
            // One that does not fit waits for a shorter reply.
            if (!Excerpt.fits(text + output)) {
                put(sandbox, call);
            } else {
                String note = "About an earlier call: the command " + call.command + " " + report.fate()
                        + " Clients often give up on a call after 60 s, so run long commands with background set to true. "
                        + (output.isEmpty() ? "It printed nothing." : "Its latest output follows.");
                text = Excerpt.withNote(text, mask.apply(note)) + "\n" + output;
            }
        }
        return result.withText(text);
    }

    private static void put(Sandbox sandbox, Call call) {
        var unused = CALLS.update(sandbox, known -> {
            var calls = new ArrayList<Call>(known == null ? List.of() : known);
            calls.remove(call);
            calls.add(call);
            return List.copyOf(calls.subList(Math.max(0, calls.size() - MAX_CALLS), calls.size()));
        });
    }

    private static synchronized byte[] stamp(Sandbox sandbox) {
        Path file = stampFile(sandbox);
        return PrivateFiles.read(file).orElseGet(() -> {
            byte[] made = Hex.random(16).getBytes(UTF_8);
            PrivateFiles.write(file, made);
            return made;
        });
    }

    private static Path stampFile(Sandbox sandbox) {
        return StateDirectory.unheardCalls(sandbox.config().stateDirectory(), sandbox.key());
    }
}
