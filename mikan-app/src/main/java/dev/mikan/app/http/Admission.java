package dev.mikan.app.http;

import static java.util.Objects.requireNonNull;

import dev.mikan.ConversationId;
import dev.mikan.app.http.Problem.Code;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The requests in flight. It gives each conversation a share of its own, so that a flood refuses only its sender. */
final class Admission {
    /** Four times the commands that run at once: the rest wait their turn. */
    static final int MAX_REQUESTS = 128;

    private static final long MAX_BODY_BYTES = 48 << 20;
    private static final long MAX_BODY_BYTES_EACH = 32 << 20;

    /** Each request in flight, with the bytes of its body that it holds in memory. */
    private final Map<ConversationId, Map<Exchange, Long>> flights = new HashMap<>();

    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private long bodyBytes;
    private boolean closed;

    /**
     * Counts a request until it {@link #leave}s.
     *
     * @param urgent whether it gets in past the limit, as whatever ends a flood must
     */
    synchronized void enter(Exchange exchange, boolean urgent) {
        checkOpen();
        var own = flights.computeIfAbsent(exchange.conversation(), unused -> new HashMap<>());
        if (own.size() >= (urgent ? 2 * MAX_REQUESTS : MAX_REQUESTS)) {
            throw full();
        }
        own.put(exchange, 0L);
    }

    /** Refuses a request that got in as urgent and turned out not to be. */
    synchronized void checkRoom(Exchange exchange) {
        if (flightsOf(exchange.conversation()).size() > MAX_REQUESTS) {
            throw full();
        }
    }

    /** Records how much of its body a request holds in memory, or refuses it. */
    synchronized void hold(Exchange exchange, long bytes) {
        var own = flightsOf(exchange.conversation());
        long more = bytes - own.getOrDefault(exchange, 0L);
        long ownBytes = own.values().stream().mapToLong(Long::longValue).sum();
        if (bodyBytes + more > MAX_BODY_BYTES || ownBytes + more > MAX_BODY_BYTES_EACH) {
            throw new Problem(
                    Code.BUSY,
                    "Large request bodies in flight are at the limit of 32 MiB for a conversation or 48 MiB in all."
                            + " Try again when one has ended.");
        }
        own.put(exchange, bytes);
        bodyBytes += more;
    }

    synchronized void leave(Exchange exchange) {
        var own = flightsOf(exchange.conversation());
        bodyBytes -= requireNonNull(own.remove(exchange));
        if (own.isEmpty()) {
            flights.remove(exchange.conversation());
        }
        if (closed && flights.isEmpty()) {
            drained.complete(true);
        }
    }

    synchronized List<Exchange> inFlight() {
        return flights.values().stream().flatMap(own -> own.keySet().stream()).toList();
    }

    synchronized void checkOpen() {
        if (closed) {
            throw Problem.shuttingDown();
        }
    }

    /** Refuses new requests from now on, and waits this long at most for those in flight. */
    void drain(Duration patience) {
        synchronized (this) {
            closed = true;
            if (flights.isEmpty()) {
                return;
            }
        }
        drained.copy()
                .completeOnTimeout(false, patience.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private Map<Exchange, Long> flightsOf(ConversationId conversation) {
        return flights.getOrDefault(conversation, Map.of());
    }

    private static Problem full() {
        return new Problem(
                Code.BUSY,
                "This conversation is at the limit of " + MAX_REQUESTS + " requests in flight. Try again when one has"
                        + " ended.");
    }
}
