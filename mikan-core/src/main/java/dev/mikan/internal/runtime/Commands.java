package dev.mikan.internal.runtime;

import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Starts commands, and knows which are still running. */
final class Commands {
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(15);

    private final Events events;
    private final Map<StopSignal, CompletableFuture<?>> running = new ConcurrentHashMap<>();
    private volatile boolean closed;

    Commands(Events events) {
        this.events = events;
    }

    Result run(Supplier<Session> session, Command command) {
        var stdout = new HeadAndTail(Result.MAX_BYTES);
        var stderr = new HeadAndTail(Result.MAX_BYTES);
        Invocation.Sink collect = (stream, bytes, offset, length) ->
                (stream == Output.STDOUT ? stdout : stderr).add(bytes, offset, length);
        Completion completion =
                start(session, command, collect, () -> true, new StopSignal()).await();
        return new Result(completion, stdout.bytes(), stderr.bytes(), stdout.truncated() || stderr.truncated());
    }

    Execution start(Supplier<Session> session, Command command, OutputListener listener) {
        var stop = new StopSignal();
        var pump = new OutputPump(listener, stop);
        return start(session, command, pump, pump::finish, stop);
    }

    /** Runs mikan's own scripts, with those of a command's variables that {@code visible} lets through. */
    GuestCommands scripts(Supplier<Session> sessions, Set<String> visible) {
        return (command, stdout) -> {
            var stop = new StopSignal();
            CompletableFuture<GuestCommands.Reply> reply = track(stop, () -> {
                Session session = sessions.get();
                return session.use(env -> {
                    var shown = new HashMap<>(env);
                    shown.keySet().retainAll(visible);
                    return session.script(command, shown, stdout, stop);
                });
            });
            return Detached.join(reply, () -> stop.raise(new Outcome.Cancelled()));
        };
    }

    /** Cancels what runs, waits for it, and refuses more. */
    void close() {
        closed = true;
        running.keySet().forEach(stop -> stop.raise(new Outcome.Cancelled()));
        var all = CompletableFuture.allOf(running.values().toArray(CompletableFuture<?>[]::new));
        var unused = Detached.join(all.handle((result, failure) -> true), () -> {}, CLOSE_LIMIT.toNanos());
    }

    void checkOpen() {
        if (closed) {
            throw new MikanException(MikanException.Kind.UNAVAILABLE, "These sandboxes are closed. Open them again.");
        }
    }

    private Execution start(
            Supplier<Session> sessions,
            Command command,
            Invocation.Sink output,
            BooleanSupplier delivered,
            StopSignal stop) {
        var sent = new AtomicBoolean();
        CompletableFuture<Completion> completion = track(stop, () -> {
            Session session = sessions.get();
            ConversationId id = session.conversation().id();
            String shown = events.hasListeners() ? masked(session, command) : "";
            Completion bare = session.use(env -> {
                if (!sent.getAndSet(true)) {
                    events.accept(new Event.CommandStarted(id, shown));
                }
                long start = System.nanoTime();
                Outcome outcome = session.invoke(command, env, output, stop);
                return new Completion(outcome, Duration.ofNanos(System.nanoTime() - start), List.of());
            });
            events.accept(new Event.CommandEnded(id, shown, bare.outcome(), bare.duration()));
            boolean whole = delivered.getAsBoolean();
            var notices = new ArrayList<>(session.takeNotices());
            if (!whole) {
                notices.add(
                        "The last output was dropped, because its reader was too slow after the command was stopped.");
            }
            // A cancel that cut the output short must not look like a whole run.
            return new Completion(whole ? bare.outcome() : stop.reason().orElseThrow(), bare.duration(), notices);
        });
        // A command that is still waiting for its sandbox or its turn will never be sent now, so it has ended.
        CompletableFuture<Completion> visible = completion.copy();
        stop.onRaise(() -> {
            if (!sent.get()) {
                visible.complete(new Completion(new Outcome.Cancelled(), Duration.ZERO, List.of()));
            }
        });
        return new RunningCommand(stop, visible);
    }

    private static String masked(Session session, Command command) {
        try {
            return session.vault().mask().apply(command.script());
        } catch (MikanException e) {
            return "(withheld, because the vault could not be read to mask it)";
        }
    }

    private <T> CompletableFuture<T> track(StopSignal stop, Supplier<T> work) {
        checkOpen();
        CompletableFuture<T> result = Detached.start(work);
        running.put(stop, result);
        var unused = result.whenComplete((value, failure) -> running.remove(stop));
        return result;
    }
}
