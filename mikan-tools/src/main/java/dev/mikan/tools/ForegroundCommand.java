package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a command for {@code bash}, and registers it with {@link UndeliveredReplies} if the client gives up or may have. */
final class ForegroundCommand {
    private final ToolCall call;
    private final Command command;
    private final Transcript transcript;
    private final long start = System.nanoTime();
    private volatile boolean cancelled;
    private UndeliveredReplies.@Nullable Call unheard;

    ForegroundCommand(ToolCall call, Command command, Transcript transcript) {
        this.call = call;
        this.command = command;
        this.transcript = transcript;
    }

    /**
     * An interrupt cancels the command, and the thread stays interrupted.
     *
     * @param explain says how the command ended
     */
    Completion run(Function<Completion, String> explain) {
        Execution execution = call.sandbox().start(command, (stream, bytes) -> transcript.write(bytes));
        // Execution.await would show an interrupt only after the command's end, and the next call may come sooner.
        var end = new FutureTask<Completion>(execution::await);
        Thread.startVirtualThread(end);
        String fate = "could not be run.";
        try {
            Completion completion = await(execution, end);
            transcript.finish();
            if (unheard != null) {
                fate = (cancelled ? "was given up by the client after " : "ended after ")
                        + seconds()
                        + (cancelled ? " s. " : " s, in case its reply did not reach you. ")
                        + explain.apply(completion);
            }
            return completion;
        } finally {
            if (unheard != null) {
                var last = new UndeliveredReplies.Report(fate, transcript.latest());
                UndeliveredReplies.finish(call.sandbox(), unheard, last, !cancelled || !canCancel());
            }
            if (cancelled) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Completion await(Execution execution, FutureTask<Completion> end) {
        long patience = TimeUnit.NANOSECONDS.convert(call.patience());
        while (true) {
            try {
                return end.get(patience, TimeUnit.NANOSECONDS);
            } catch (TimeoutException e) {
                register();
            } catch (InterruptedException e) {
                cancelled = true;
                register();
                execution.cancel();
            } catch (ExecutionException e) {
                throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
            }
            patience = Long.MAX_VALUE;
        }
    }

    private void register() {
        try {
            unheard = UndeliveredReplies.add(call.sandbox(), call.mask().apply(command.script()), this::soFar, unheard);
        } catch (MikanException e) {
            // The state directory cannot be written. The command and its own reply must not suffer for that.
            System.getLogger(ForegroundCommand.class.getName()).log(System.Logger.Level.WARNING, e.getMessage());
        }
    }

    private UndeliveredReplies.Report soFar() {
        String fate = !cancelled
                ? "is still running after " + seconds() + " s, so do not start it again."
                : "was given up by the client after " + seconds() + " s. "
                        + (canCancel() ? "It is cancelled, with all its processes." : "It runs on until its timeout.");
        return new UndeliveredReplies.Report(fate, transcript.latest());
    }

    private boolean canCancel() {
        return call.sandbox().config().capabilities().contains(Capability.CANCEL);
    }

    private long seconds() {
        return TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
    }
}
