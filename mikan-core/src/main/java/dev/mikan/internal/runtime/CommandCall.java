package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Activity;
import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.Signal;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.StopSignal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** One of a user's commands, from the request to its completion. {@link #execute} tells the whole story. */
final class CommandCall implements Execution {
    private static final int SAMPLE_BYTES = 8 << 10;

    private record Running(int pid, Consumer<Signal> signals) {}

    private final Services services;
    private final Sessions sessions;
    private final Events events;
    private final ConversationId id;
    private final Command command;
    private final StopSignal stop = new StopSignal();
    private final CompletableFuture<Completion> completion = new CompletableFuture<>();
    /** Empty if it ended without running, or its runner does not tell. */
    private final CompletableFuture<Optional<Running>> running = new CompletableFuture<>();

    private volatile Optional<Invocation.StartListener> startListener = Optional.empty();
    private volatile boolean sent;

    CommandCall(Services services, Sessions sessions, ConversationId id, Command command) {
        this.services = services;
        this.sessions = sessions;
        this.events = services.events();
        this.id = id;
        this.command = command;
    }

    /** Runs the command to its end, and collects its output. */
    Result run(Operations operations) {
        var stdout = new HeadAndTail(Result.MAX_BYTES);
        var stderr = new HeadAndTail(Result.MAX_BYTES);
        Invocation.Sink collect = (stream, bytes, offset, length) ->
                (stream == Output.STDOUT ? stdout : stderr).add(bytes, offset, length);
        start(operations, collect, () -> true);
        return new Result(await(), stdout.bytes(), stderr.bytes(), stdout.truncated() || stderr.truncated());
    }

    /** Starts the command, and streams its output. */
    Execution start(Operations operations, OutputListener listener) {
        var pump = new OutputPump(listener, stop);
        startListener = Optional.of((pid, signals) -> running.complete(Optional.of(new Running(pid, signals))));
        var unused = completion.whenComplete((ended, failure) -> running.complete(Optional.empty()));
        start(operations, pump, pump::finish);
        return this;
    }

    private void start(Operations operations, Invocation.Sink output, BooleanSupplier awaitDelivery) {
        var unused = operations.start(stop, () -> {
            try {
                Completion ended = execute(output, awaitDelivery);
                if (!completion.complete(ended)) {
                    // It was reported as cancelled while it waited, so its notices are left for the next result.
                    ended.notices().forEach(notice -> sessions.notices().add(id, notice));
                }
                return true;
            } catch (RuntimeException | Error e) {
                return completion.completeExceptionally(e);
            }
        });
        // A command that is still waiting for its sandbox or its turn will never be sent now, so it has ended.
        stop.onRaise(() -> {
            if (!sent) {
                completion.complete(new Completion(new Outcome.Cancelled(), Duration.ZERO, List.of()));
            }
        });
    }

    private Completion execute(Invocation.Sink output, BooleanSupplier awaitDelivery) {
        String masked;
        Completion ended;
        Conversation conversation;
        Settings settings;
        var sample = new HeadAndTail(SAMPLE_BYTES);
        try (Lease lease = sessions.acquire(id, Purpose.WORK, stop);
                ActivityBoard.Entry listed =
                        services.activity().add(id, Activity.Kind.COMMAND, "", lease.maskLater(command.script()))) {
            conversation = lease.conversation();
            settings = lease.settings();
            masked = events.hasListeners() ? lease.mask(command.script()) : "";
            sent = true;
            events.accept(new Event.CommandStarted(id, masked));
            ended = lease.run(command, new SampledOutput(output, sample, startListener));
        }
        events.accept(new Event.CommandEnded(id, masked, ended.outcome(), ended.duration()));

        boolean delivered = awaitDelivery.getAsBoolean();
        var notices = new ArrayList<>(sessions.notices().take(id));
        notices.addAll(ended.notices());
        new DiskLimit(services).notice(conversation, settings).ifPresent(notices::add);
        if (mayHaveFailed(ended.outcome())) {
            sessions.advice(new String(sample.bytes(), UTF_8), settings).ifPresent(notices::add);
        }
        if (!delivered) {
            notices.add("The last output was dropped, because its reader was too slow after the command was stopped.");
        }
        // A cancel that cut the output short must not look like a whole run.
        return new Completion(delivered ? ended.outcome() : stop.reason().orElseThrow(), ended.duration(), notices);
    }

    /** An installation is often piped into {@code tail}, which hides its status. */
    private boolean mayHaveFailed(Outcome outcome) {
        return outcome instanceof Outcome.Exited exited
                && (exited.code() != 0 || command.script().contains(" install "));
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

    @Override
    public OptionalLong awaitPid(Duration limit) {
        return Detached.join(running, this::cancel, TimeUnit.NANOSECONDS.convert(limit))
                .flatMap(found -> found)
                .map(found -> OptionalLong.of(found.pid()))
                .orElse(OptionalLong.empty());
    }

    @Override
    public boolean signal(Signal signal) {
        Optional<Running> target = running.getNow(Optional.empty()).filter(unused -> !completion.isDone());
        target.ifPresent(found -> found.signals().accept(signal));
        return target.isPresent();
    }

    /** Passes the output on, and keeps a sample of it for advice after a failure. */
    private record SampledOutput(
            Invocation.Sink target, HeadAndTail sample, Optional<Invocation.StartListener> startListener)
            implements Invocation.Sink {
        @Override
        public void accept(Output stream, byte[] bytes, int offset, int length) {
            int skipped = Math.max(0, length - SAMPLE_BYTES);
            sample.add(bytes, offset + skipped, length - skipped);
            target.accept(stream, bytes, offset, length);
        }
    }
}
