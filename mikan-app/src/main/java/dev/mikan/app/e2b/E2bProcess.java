package dev.mikan.app.e2b;

import dev.mikan.Outcome;
import dev.mikan.Signal;
import dev.mikan.TerminalSize;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;

/**
 * A command or a terminal's program, and the requests that follow it. It goes on when they leave. As at E2B, a slow follower
 * slows it, and what it writes while it has none is dropped.
 */
abstract class E2bProcess {
    private static final Map<String, Object> KEEP_ALIVE = event("keepalive", Map.of());

    final ProcessConfig config;

    /** The last message of its streams. It fails with an {@link E2bError} if there is no status to report. */
    final CompletableFuture<Map<String, Object>> ended = new CompletableFuture<>();

    private final Set<ConnectStream> followers = ConcurrentHashMap.newKeySet();

    /** Holds the first output back until the request that started it can take that. */
    private final CompletableFuture<Boolean> followed = new CompletableFuture<>();

    private volatile Optional<Signal> lastSignal = Optional.empty();

    E2bProcess(ProcessConfig config) {
        this.config = config;
    }

    abstract long pid();

    /** @param input has {@code stdin} or {@code pty} */
    abstract void write(RequestFields input);

    abstract void closeInput();

    abstract void resize(TerminalSize size);

    /** Returns at once. */
    abstract void send(Signal signal);

    /** Ends all of its processes. Returns at once. */
    abstract void abort();

    final void signal(Signal signal) {
        lastSignal = Optional.of(signal);
        send(signal);
    }

    /** Streams its output and its end, until the request ends or runs out of time. */
    final void follow(Call call, ConnectStream stream, Optional<Duration> timeout) throws IOException {
        long start = System.nanoTime();
        stream.queue(startEvent(pid()));
        followers.add(stream);
        stopHoldingOutput();
        try {
            stream.send(List.of());
            while (!awaitEnd(ConnectStream.POLL_INTERVAL)) {
                call.checkWanted();
                if (timeout.filter(limit -> System.nanoTime() - start > limit.toNanos())
                        .isPresent()) {
                    throw new E2bError(Code.TIMED_OUT, "The connection's time ran out, and the process goes on");
                }
                stream.keepAlive(KEEP_ALIVE);
            }
            stream.end(endEvent(ended));
        } finally {
            followers.remove(stream);
        }
    }

    static Map<String, Object> startEvent(long pid) {
        return event("start", Map.of("pid", pid));
    }

    static Map<String, Object> endEvent(CompletableFuture<Map<String, Object>> ended) {
        if (ended.isCompletedExceptionally()) {
            throw E2bError.of(ended.exceptionNow());
        }
        return ended.join();
    }

    /** An interrupt ends the wait. */
    final boolean awaitEnd(Duration limit) {
        try {
            var unused = ended.get(limit.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException e) {
            // The answer is the same.
        }
        return ended.isDone();
    }

    final void stopHoldingOutput() {
        followed.complete(true);
    }

    /** @param stream {@code stdout}, {@code stderr} or {@code pty} */
    final void publish(String stream, byte[] bytes) {
        followed.join();
        for (ConnectStream follower : List.copyOf(followers)) {
            try {
                follower.send(List.of(event("data", Map.of(stream, bytes))));
            } catch (IOException e) {
                followers.remove(follower);
            }
        }
    }

    /** The words are those that programs get at E2B. mikan's notices follow them, where there is an error to carry them. */
    final void finish(Outcome outcome, List<String> notices) {
        String remarks = notices.stream().map(notice -> "\nmikan: " + notice).collect(Collectors.joining());
        switch (outcome) {
            case Outcome.Exited(int code)
            when code == 128 + 9 && lastSignal.equals(Optional.of(Signal.KILL)) -> finishKilled("killed", remarks);
            case Outcome.Exited(int code)
            when code == 128 + 15 && lastSignal.equals(Optional.of(Signal.TERM)) -> finishKilled("terminated", remarks);
            case Outcome.Exited(int code) -> {
                var end = new HashMap<String, Object>(
                        Map.of("exitCode", code, "exited", true, "status", "exit status " + code));
                if (code != 0) {
                    end.put("error", "exit status " + code + remarks);
                }
                ended.complete(event("end", end));
            }
            case Outcome.Cancelled() -> finishKilled("killed", remarks);
            case Outcome.OutOfMemory() ->
                finishKilled("killed", "\nmikan: The sandbox's memory limit killed it." + remarks);
            case Outcome.TimedOut() ->
                ended.completeExceptionally(new E2bError(Code.TIMED_OUT, "The process ran out of time, and was ended"));
            case Outcome.Lost(String reason) ->
                ended.completeExceptionally(new E2bError(Code.FAILED, "The process was lost: " + reason + "."));
        }
    }

    private void finishKilled(String how, String remarks) {
        ended.complete(
                event("end", Map.of("exitCode", -1, "status", "signal: " + how, "error", "signal: " + how + remarks)));
    }

    private static Map<String, Object> event(String kind, Map<String, ?> fields) {
        return Map.of("event", Map.of(kind, fields));
    }

    /** The bytes of an input, which must be of this kind. */
    static byte[] bytes(RequestFields input, String kind) {
        String text = input.text(kind)
                .orElseThrow(() -> new E2bError(
                        Code.INVALID,
                        "This process takes '" + kind
                                + "' input. Use pty for a terminal, and commands for a command."));
        try {
            return Base64.getDecoder().decode(text);
        } catch (IllegalArgumentException e) {
            throw new E2bError(Code.INVALID, "The input is not Base64. Encode it.");
        }
    }
}
