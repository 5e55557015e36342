package dev.mikan.backends.cloudflare;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NotStartedException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import javax.net.ssl.SSLHandshakeException;

/** The HTTP client for the bridge Worker. It retries a request only if that cannot have run a command. */
final class BridgeClient implements AutoCloseable {
    /** A call may have to wait for a container to start, which the SDK gives two and a half minutes. */
    private static final Duration CALL_TIMEOUT = Duration.ofMinutes(3);

    private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(15);
    private static final int MAX_REPLY_BYTES = 8 << 20;
    private static final int MAX_ATTEMPTS = 3;
    private static final int MAX_RETRY_SECONDS = 5;
    private static final int SHELL_PROTOCOL = 1;

    private final BridgeAddress address;
    private final HttpClient http;

    /** The result of {@code POST /exec}. */
    record ExecResult(int code, String stdout, String stderr) {}

    private record BridgeResponse(int status, String body, Optional<String> retryAfter) {
        JsonValue json() {
            try {
                return JsonValue.parse(body.getBytes(UTF_8));
            } catch (IOException e) {
                return JsonValue.MISSING;
            }
        }
    }

    BridgeClient(BridgeAddress address) {
        this.address = address;
        this.http = HttpClient.newBuilder()
                .version(address.isSecure() ? HttpClient.Version.HTTP_2 : HttpClient.Version.HTTP_1_1)
                .connectTimeout(CHECK_TIMEOUT)
                .build();
    }

    BridgeAddress address() {
        return address;
    }

    /** Throws if the bridge is not healthy. Returns whether it supports {@code GET /shell}. */
    boolean checkHealth() {
        JsonValue health = accepted(check(request("/health").build()));
        if (!health.flag("ok")) {
            throw failure(
                    Kind.UNAVAILABLE, "did not answer /health with {\"ok\": true}. Check CLOUDFLARE_SANDBOX_URL.");
        }
        return health.number("shell") == SHELL_PROTOCOL;
    }

    /** Tries the token on a call that names no sandbox, and so starts none. {@code /health} may be open to all. */
    void checkToken() {
        BridgeResponse answer = check(post(Map.of()));
        if (answer.status() == 401 || answer.status() == 403) {
            throw refusal(answer);
        }
    }

    /**
     * Makes one call. Interrupting the thread abandons it.
     *
     * @throws NotStartedException if the request was never sent
     * @throws IOException if no answer came, so that it may have run
     */
    ExecResult exec(String sandbox, String command, Map<String, String> env) throws IOException {
        // This timeout is for the call, which is short however long the user's command runs.
        var call = Map.of("sandboxId", sandbox, "command", command, "cwd", "/", "timeoutSeconds", 120, "env", env);
        JsonValue reply = accepted(send(post(call), CALL_TIMEOUT));
        if (!(reply.at("code").value() instanceof Integer code)) {
            throw failure(Kind.UNAVAILABLE, "answered with no exit code. Check the Worker's log.");
        }
        return new ExecResult(code, reply.text("stdout"), reply.text("stderr"));
    }

    /** Opens a WebSocket to a new shell. No command has been sent yet, so any failure is safe to try again. */
    WebSocket shell(String sandbox, WebSocket.Listener listener) throws IOException {
        WebSocket.Builder builder = http.newWebSocketBuilder().connectTimeout(CALL_TIMEOUT);
        address.token().ifPresent(token -> builder.header("Authorization", "Bearer " + token));
        for (int attempt = 1; ; attempt++) {
            try {
                return builder.buildAsync(address.socketRoute("/shell?sandboxId=" + sandbox), listener)
                        .join();
            } catch (CompletionException e) {
                if (!(e.getCause() instanceof WebSocketHandshakeException handshake)) {
                    throw new IOException(unreachable(Objects.requireNonNullElse(e.getCause(), e)), e);
                }
                HttpResponse<?> response = handshake.getResponse();
                BridgeResponse answer = answer(response, response.body() instanceof String body ? body : "");
                if (!waitToRetry(answer, attempt)) {
                    throw refusal(answer);
                }
            }
        }
    }

    private HttpRequest.Builder request(String path) {
        HttpRequest.Builder request = HttpRequest.newBuilder(address.route(path));
        address.token().ifPresent(token -> request.header("Authorization", "Bearer " + token));
        return request;
    }

    private HttpRequest post(Map<String, ?> call) {
        return request("/exec")
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofByteArray(JsonValue.write(call)))
                .build();
    }

    /** Sends a request that runs nothing. It retries once, in case the bridge was just closing the connection. */
    private BridgeResponse check(HttpRequest request) {
        for (int attempt = 1; ; attempt++) {
            try {
                return send(request, CHECK_TIMEOUT);
            } catch (IOException e) {
                if (attempt == 2 || !(e.getCause() instanceof IOException)) {
                    throw new MikanException(Kind.UNAVAILABLE, unreachable(e), e);
                }
            }
        }
    }

    private BridgeResponse send(HttpRequest request, Duration timeout) throws IOException {
        for (int attempt = 1; ; attempt++) {
            BridgeResponse answer = sendOnce(request, timeout);
            if (!waitToRetry(answer, attempt)) {
                return answer;
            }
        }
    }

    /** This timeout also covers the body, which the HTTP client's own timeout does not. */
    private BridgeResponse sendOnce(HttpRequest request, Duration timeout) throws IOException {
        var body = new ByteArrayOutputStream();
        var result = new CompletableFuture<HttpResponse<Void>>();
        // The guest controls the size of the reply.
        Consumer<byte[]> collect = bytes -> {
            if (bytes.length > MAX_REPLY_BYTES - body.size()) {
                result.completeExceptionally(new IOException("its reply is over the limit of 8 MiB"));
            } else {
                body.writeBytes(bytes);
            }
        };
        var pending = http.sendAsync(request, BodyHandlers.ofByteArrayConsumer(part -> part.ifPresent(collect)));
        var unused = pending.thenApply(result::complete).exceptionally(result::completeExceptionally);
        try {
            HttpResponse<Void> response = result.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            return answer(response, body.toString(UTF_8));
        } catch (ExecutionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            if (cause instanceof ConnectException
                    || cause instanceof HttpConnectTimeoutException
                    || cause instanceof SSLHandshakeException) {
                throw new NotStartedException(unreachable(cause), cause);
            }
            throw new IOException(Text.reason(cause), cause);
        } catch (TimeoutException e) {
            throw new IOException("no answer within " + timeout.toSeconds() + " s", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("the call was abandoned", e);
        } finally {
            pending.cancel(true);
        }
    }

    private static BridgeResponse answer(HttpResponse<?> response, String body) {
        return new BridgeResponse(
                response.statusCode(), body, response.headers().firstValue("Retry-After"));
    }

    private static boolean waitToRetry(BridgeResponse answer, int attempt) {
        long millis = answer.retryAfter()
                .filter(seconds -> seconds.matches("\\d{1,9}"))
                .map(seconds -> 1000 * Long.parseLong(seconds))
                .orElse(500L * attempt);
        if (answer.status() != 429 || attempt == MAX_ATTEMPTS || millis > MAX_RETRY_SECONDS * 1000) {
            return false;
        }
        try {
            Thread.sleep(millis);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private JsonValue accepted(BridgeResponse answer) {
        JsonValue json = answer.json();
        if (answer.status() / 100 != 2 || !json.isObject()) {
            throw refusal(answer);
        }
        return json;
    }

    private MikanException refusal(BridgeResponse answer) {
        int status = answer.status();
        if (status == 401 || status == 403) {
            return failure(
                    Kind.DENIED,
                    "refused access (HTTP " + status + "). Set CLOUDFLARE_SANDBOX_TOKEN to the Worker's BRIDGE_TOKEN.");
        }
        if (status == 429) {
            return failure(Kind.BUSY, "is limiting requests (HTTP 429). Try again later.");
        }
        if (status / 100 == 3) {
            return failure(
                    Kind.UNAVAILABLE,
                    "answered with a redirect (HTTP " + status + "), which mikan does not follow. Set"
                            + " CLOUDFLARE_SANDBOX_URL to the Worker's own address.");
        }

        return failure(
                Kind.UNAVAILABLE,
                answer.json().at("error").value() instanceof String error
                        ? "failed (HTTP " + status + "): " + Text.clause(error) + ". Check the Worker's log."
                        : "answered HTTP " + status + " with "
                                + (answer.body().stripLeading().startsWith("<") ? "a web page" : "something")
                                + " that is not the bridge protocol. Check CLOUDFLARE_SANDBOX_URL and the Worker's log.");
    }

    MikanException failure(Kind kind, String faultAndFix) {
        String said =
                address.token().map(token -> faultAndFix.replace(token, "***")).orElse(faultAndFix);
        return new MikanException(kind, "The bridge at " + address + " " + said);
    }

    private String unreachable(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String reason = root instanceof UnresolvedAddressException
                ? "no such host"
                : failure instanceof ConnectException ? "no connection could be made" : Text.reason(failure);
        return "Could not reach the bridge at " + address + ": " + reason
                + ". Check CLOUDFLARE_SANDBOX_URL and the network.";
    }

    @Override
    public void close() {
        http.shutdownNow();
    }
}
