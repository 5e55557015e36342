package dev.mikan.app.http;

import static java.util.Objects.requireNonNull;

import dev.mikan.ConversationId;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.wire.MemoryBudget;
import dev.mikan.app.wire.MemoryBudget.Reservation;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Tracks the requests in flight, and limits their number and memory. Each conversation has its own limits, so one that
 * sends too much cannot get the others refused.
 */
final class RequestLimiter {
    /** Four times the number of commands that a conversation runs at once. The others wait. */
    static final int MAX_REQUESTS = 128;

    private final MemoryBudget budget = new MemoryBudget(Runtime.getRuntime().maxMemory());
    private final Map<ConversationId, Map<Exchange, Reservation>> requests = new HashMap<>();
    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private boolean closed;

    /**
     * Counts a request until {@link #leave}, or refuses it.
     *
     * @param priority doubles the limit, so that a stop or a cancellation still gets in when the conversation is full
     */
    synchronized void enter(Exchange exchange, boolean priority) {
        checkOpen();
        var own = requests.computeIfAbsent(exchange.conversation(), unused -> new HashMap<>());
        if (own.size() >= (priority ? 2 * MAX_REQUESTS : MAX_REQUESTS)) {
            throw full();
        }
        own.put(exchange, budget.newReservation(exchange.conversation()));
    }

    /** Applies the normal limit to a request that entered with priority but is no cancellation. */
    synchronized void checkNormalLimit(Exchange exchange) {
        if (requestsOf(exchange.conversation()).size() > MAX_REQUESTS) {
            throw full();
        }
    }

    /** The request's share of the memory budget, which {@link #leave} gives back. */
    synchronized Reservation memoryOf(Exchange exchange) {
        return requireNonNull(requestsOf(exchange.conversation()).get(exchange));
    }

    synchronized void leave(Exchange exchange) {
        var own = requestsOf(exchange.conversation());
        requireNonNull(own.remove(exchange)).close();
        if (own.isEmpty()) {
            requests.remove(exchange.conversation());
        }
        if (closed && requests.isEmpty()) {
            drained.complete(true);
        }
    }

    MemoryBudget budget() {
        return budget;
    }

    synchronized List<Exchange> inFlight() {
        return requests.values().stream().flatMap(own -> own.keySet().stream()).toList();
    }

    synchronized void checkOpen() {
        if (closed) {
            throw Problem.shuttingDown();
        }
    }

    /** Refuses new requests from now on, and waits this long at most for those in flight. */
    void drain(Duration timeout) {
        synchronized (this) {
            closed = true;
            if (requests.isEmpty()) {
                return;
            }
        }
        drained.copy()
                .completeOnTimeout(false, timeout.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private Map<Exchange, Reservation> requestsOf(ConversationId conversation) {
        return requests.getOrDefault(conversation, Map.of());
    }

    private static Problem full() {
        return new Problem(
                Code.BUSY,
                "This conversation is at the limit of " + MAX_REQUESTS + " requests in flight. Try again when one has"
                        + " ended.");
    }
}
