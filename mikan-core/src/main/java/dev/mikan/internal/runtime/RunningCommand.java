package dev.mikan.internal.runtime;

import dev.mikan.Completion;
import dev.mikan.Execution;
import dev.mikan.Outcome;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A command on its own thread. */
final class RunningCommand implements Execution {
    private final StopSignal stop;
    private final CompletableFuture<Completion> completion;

    RunningCommand(StopSignal stop, CompletableFuture<Completion> completion) {
        this.stop = stop;
        this.completion = completion;
    }

    @Override
    public void cancel() {
        stop.raise(new Outcome.Cancelled());
    }

    @Override
    public Completion await() {
        return Detached.join(completion, this::cancel);
    }

    @Override
    public Optional<Completion> await(Duration limit) {
        return Detached.join(completion, this::cancel, TimeUnit.NANOSECONDS.convert(limit));
    }
}
