package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.app.wire.WireJson;
import java.io.StringWriter;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** A terminal's stream, through the JDK's WebSocket client. */
final class StreamClient implements WebSocket.Listener, AutoCloseable {
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    final WebSocket socket;
    final CompletableFuture<Boolean> pong = new CompletableFuture<>();

    private final StringWriter output = new StringWriter();
    private final StringWriter text = new StringWriter();
    private final CompletableFuture<Integer> closed = new CompletableFuture<>();

    /** It reads nothing until {@link #startReading()}. */
    StreamClient(Api api, String terminal) {
        WebSocket.Builder builder = HTTP.newWebSocketBuilder();
        api.headers().forEach(builder::header);
        socket = builder.buildAsync(URI.create("ws://" + api.base().getAuthority() + terminal + "/stream"), this)
                .join();
    }

    static StreamClient reading(Api api, String terminal) {
        var client = new StreamClient(api, terminal);
        client.startReading();
        return client;
    }

    void startReading() {
        socket.request(Long.MAX_VALUE);
    }

    void type(String keys) {
        socket.sendBinary(UTF_8.encode(keys), true).join();
    }

    String output() {
        return output.toString();
    }

    void awaitOutput(String expected) {
        eventually(() -> output().contains(expected));
    }

    /** Waits for the server to close the stream, and returns its last message, held against the OpenAPI file. */
    JsonNode lastMessage(String schema) {
        closed.orTimeout(60, TimeUnit.SECONDS).join();
        JsonNode message = WireJson.MAPPER.readTree(text.toString());
        OpenApiFile.check(OpenApiFile.ROOT.requiredAt("/components/schemas/" + schema), message);
        return message;
    }

    @Override
    public void onOpen(WebSocket opened) {}

    @Override
    public @Nullable CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
        output.append(ISO_8859_1.decode(data));
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence data, boolean last) {
        text.append(data);
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onPong(WebSocket from, ByteBuffer data) {
        pong.complete(true);
        return null;
    }

    @Override
    public @Nullable CompletionStage<?> onClose(WebSocket from, int status, String reason) {
        closed.complete(status);
        return null;
    }

    @Override
    public void onError(WebSocket from, Throwable error) {
        closed.completeExceptionally(error);
    }

    @Override
    public void close() {
        socket.abort();
    }
}
