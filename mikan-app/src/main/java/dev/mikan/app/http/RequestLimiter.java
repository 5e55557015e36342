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

/**
 * Tracks the requests in flight, and limits their number and memory. Each conversation has its own limits, so one that
 * sends too much cannot get the others refused.
 */
final class RequestLimiter {
    /** Four times the number of commands that a conversation runs at once. The others wait. */
    static final int MAX_REQUESTS = 128;

    private static final long MAX_BODY_BYTES = 48 << 20;
    private static final long MAX_BODY_BYTES_EACH = 32 << 20;

    /** Each request in flight, with the bytes of its body that it holds in memory. */
    private final Map<ConversationId, Map<Exchange, Long>> requests = new HashMap<>();

    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private long bodyBytes;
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
        own.put(exchange, 0L);
    }

    /** Applies the normal limit to a request that entered with priority but is no cancellation. */
    synchronized void checkNormalLimit(Exchange exchange) {
        if (requestsOf(exchange.conversation()).size() > MAX_REQUESTS) {
            throw full();
        }
    }

    /** Records how much of its body a request holds in memory, or refuses it. */
    synchronized void reserve(Exchange exchange, long bytes) {
        var own = requestsOf(exchange.conversation());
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
        var own = requestsOf(exchange.conversation());
        bodyBytes -= requireNonNull(own.remove(exchange));
        if (own.isEmpty()) {
            requests.remove(exchange.conversation());
        }
        if (closed && requests.isEmpty()) {
            drained.complete(true);
        }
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

    private Map<Exchange, Long> requestsOf(ConversationId conversation) {
        return requests.getOrDefault(conversation, Map.of());
    }

    private static Problem full() {
        return new Problem(
                Code.BUSY,
                "This conversation is at the limit of " + MAX_REQUESTS + " requests in flight. Try again when one has"
                        + " ended.");
    }
}
