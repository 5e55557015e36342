package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Sends HTTP requests to the engine, each on its own connection and thread.
 *
 * <p>The caller only waits, so a timeout covers every step, connecting included. Interrupting the caller does not end a
 * request, which could leave a change half done; the interrupt flag is restored when the request returns.
 */
final class Transport {
    private static final int MAX_ERROR_BYTES = 64 << 10;

    private final Endpoint endpoint;
    private final Set<EngineSocket> open = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    /**
     * One request.
     *
     * @param timeout for the whole exchange, or with {@code streaming}, for the silence between two reads
     */
    record Request(
            String method,
            String target,
            Map<String, String> headers,
            @Nullable Object body,
            Duration timeout,
            boolean streaming) {
        /** Leaves the headers out, because they may hold a password. */
        @Override
        public String toString() {
            return method + " " + target;
        }
    }

    /** Reads a successful reply. */
    @FunctionalInterface
    interface Reader<T> {
        T read(HttpReply reply) throws IOException;
    }

    Transport(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    <T> T send(Request request, Reader<T> reader) {
        var connection = new EngineSocket();
        try {
            return send(connection, request, reader);
        } finally {
            release(connection);
        }
    }

    /** Leaves the connection open, for the caller to {@link #release}. */
    <T> T send(EngineSocket connection, Request request, Reader<T> reader) {
        open.add(connection);
        if (closed) {
            connection.close();
        }
        var result = new CompletableFuture<T>();
        var thread = new Thread(
                () -> {
                    try {
                        result.complete(exchange(connection, request, reader));
                    } catch (IOException | RuntimeException | Error e) {
                        result.completeExceptionally(e);
                    }
                },
                "mikan-engine-call");
        thread.setDaemon(true);
        thread.start();
        return await(result, connection, request);
    }

    private <T> T await(CompletableFuture<T> result, EngineSocket connection, Request request) {
        long start = System.nanoTime();
        boolean interrupted = false;
        try {
            while (true) {
                long left = (request.streaming() ? connection.lastRead() : start)
                        + request.timeout().toNanos()
                        - System.nanoTime();
                try {
                    return result.get(left, TimeUnit.NANOSECONDS);
                } catch (InterruptedException e) {
                    interrupted = true;
                } catch (TimeoutException e) {
                    if (left <= 0) {
                        throw new EngineException(
                                endpoint, "no reply within " + request.timeout().toSeconds() + " s", e);
                    }
                } catch (ExecutionException e) {
                    throw failure(requireNonNull(e.getCause()));
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private RuntimeException failure(Throwable cause) {
        return switch (cause) {
            case Error error -> throw error;
            case RuntimeException unchecked -> unchecked;
            case UnknownHostException e -> new EngineException(endpoint, "the host name is not known", e);
            case SSLException e -> new EngineException(endpoint, "TLS failed (" + Text.reason(e) + ")", e);
            default -> new EngineException(endpoint, closed ? "mikan is closing" : Text.reason(cause), cause);
        };
    }

    private <T> T exchange(EngineSocket connection, Request request, Reader<T> reader) throws IOException {
        connection.connect(endpoint);
        byte[] bytes = encode(request);
        connection.write(bytes, 0, bytes.length);
        HttpReply reply = HttpReply.read(connection.in(), request.method().equals("HEAD"));
        if (reply.status() >= 300 && reply.status() != 304) {
            throw new EngineException(reply.status(), errorMessage(reply));
        }
        return reader.read(reply);
    }

    private byte[] encode(Request request) {
        byte[] body = request.body() == null ? new byte[0] : JsonValue.write(request.body());
        var head = new StringBuilder(request.method())
                .append(' ')
                .append(request.target())
                .append(" HTTP/1.1\r\nHost: ");
        if (endpoint instanceof Endpoint.Tcp tcp) {
            head.append(tcp.host()).append(':').append(tcp.port());
        } else {
            head.append("localhost");
        }
        head.append("\r\nUser-Agent: mikan\r\nContent-Type: application/json\r\nContent-Length: ")
                .append(body.length);
        for (Map.Entry<String, String> header : request.headers().entrySet()) {
            head.append("\r\n").append(header.getKey()).append(": ").append(header.getValue());
        }
        var bytes = new ByteArrayOutputStream();
        bytes.writeBytes(head.append("\r\n\r\n").toString().getBytes(UTF_8));
        bytes.writeBytes(body);
        return bytes.toByteArray();
    }

    private static String errorMessage(HttpReply reply) throws IOException {
        byte[] body = reply.body().readNBytes(MAX_ERROR_BYTES);
        String message;
        try {
            message = JsonValue.parse(body).text("message");
        } catch (IOException e) {
            message = new String(body, UTF_8);
        }
        return message.isBlank() ? "status " + reply.status() : clause(message);
    }

    /** Makes an engine's message fit in one line. A long one keeps its end, which is where the cause is. */
    static String clause(String message) {
        String text = message.strip();
        int maxLength = 380;
        return Text.clause(text.length() > maxLength ? "..." + text.substring(text.length() - maxLength) : text);
    }

    void release(EngineSocket connection) {
        connection.close();
        open.remove(connection);
    }

    /** Ends every request and stream that is open. */
    void close() {
        closed = true;
        for (EngineSocket connection : open) {
            release(connection);
        }
    }
}
