package dev.mikan.spi;

import dev.mikan.Outcome;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A request to end one command. The first reason stands. */
public final class StopSignal {
    private final CompletableFuture<Outcome> reason = new CompletableFuture<>();

    /** Raised with {@link Outcome.Cancelled} by the caller, and with {@link Outcome.TimedOut} by the runner. */
    public void raise(Outcome why) {
        reason.complete(why);
    }

    public Optional<Outcome> reason() {
        return reason.isDone() ? Optional.of(reason.join()) : Optional.empty();
    }

    /** Runs a quick action when the signal is raised, or now if it already is. */
    public void onRaise(Runnable action) {
        var unused = reason.thenRun(action);
    }
}
