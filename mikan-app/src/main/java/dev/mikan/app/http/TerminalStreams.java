package dev.mikan.app.http;

import dev.mikan.ConversationId;
import dev.mikan.Terminal;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.internal.util.Monitor;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The terminals' open WebSockets. A stream stops being a request once it is open, so it takes no place in the {@link
 * RequestLimiter}, and has its own limit here.
 */
final class TerminalStreams {
    static final int MAX_PER_CONVERSATION = 128;

    private final Duration silenceLimit;
    private final Monitor monitor = new Monitor();
    private final Map<TerminalStream, ConversationId> open = new HashMap<>();

    /** @param silenceLimit how long a client may leave pings unanswered */
    TerminalStreams(Duration silenceLimit) {
        this.silenceLimit = silenceLimit;
    }

    /** Answers the request with a WebSocket that follows this terminal. */
    void open(Exchange exchange, Terminal terminal) throws IOException {
        ConversationId conversation = exchange.conversation();
        var stream = new TerminalStream(terminal.attach(), exchange::abortReason, silenceLimit, this::remove);
        try {
            monitor.change(() -> {
                if (open.values().stream().filter(conversation::equals).count() >= MAX_PER_CONVERSATION) {
                    throw new Problem(
                            Code.BUSY,
                            "This conversation is at the limit of " + MAX_PER_CONVERSATION
                                    + " terminal streams. Close one, and try again.");
                }
                open.put(stream, conversation);
            });
            exchange.acceptWebSocket(stream);
        } catch (IOException | RuntimeException e) {
            stream.release();
            throw e;
        }
    }

    int count() {
        return monitor.call(open::size);
    }

    /** Tells every client that mikan is shutting down, and waits this long at most for the streams to close. */
    void closeAll(Duration timeout) {
        monitor.call(() -> List.copyOf(open.keySet())).forEach(stream -> stream.fail(Problem.shuttingDown()));
        var unused = monitor.await(open::isEmpty, timeout.toNanos());
    }

    private void remove(TerminalStream stream) {
        monitor.change(() -> open.remove(stream));
    }
}
