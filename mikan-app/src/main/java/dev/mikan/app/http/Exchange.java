package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.wire.HangUpDetector;
import dev.mikan.app.wire.StrictUrlDecoder;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.RequestFields;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.websocket.core.FrameHandler;
import org.jspecify.annotations.Nullable;

/** One request that passed the checks, and its reply. Every call blocks the request's own virtual thread. */
final class Exchange {
    /** How often a waiting request checks {@link #isAbandoned()}. */
    static final Duration POLL_INTERVAL = Duration.ofMillis(100);

    static final String JSON = "application/json";

    private final Request request;
    private final Response response;
    private final MatchResult variables;
    private final RequestFields query;
    private final Optional<ConversationId> conversation;
    private final Sandboxes sandboxes;
    private final Caller caller;
    private final HangUpDetector client;
    private volatile @Nullable Problem aborted;

    Exchange(
            Request request,
            Response response,
            MatchResult variables,
            RequestFields query,
            Optional<ConversationId> conversation,
            Sandboxes sandboxes,
            Caller caller) {
        this.request = request;
        this.response = response;
        this.variables = variables;
        this.query = query;
        this.conversation = conversation;
        this.sandboxes = sandboxes;
        this.caller = caller;
        this.client = new HangUpDetector(request);
    }

    /** The conversation in the path. A public route cannot get it, and so cannot act on it. */
    ConversationId conversation() {
        return conversation.filter(caller::mayReach).orElseThrow(Problem::forbidden);
    }

    Sandbox sandbox() {
        return sandboxes.conversation(conversation().value());
    }

    boolean isOperator() {
        return caller.isOperator();
    }

    String variable(String name) {
        return StrictUrlDecoder.decode(variables.group(name));
    }

    RequestFields query() {
        return query;
    }

    String requiredQuery(String name) {
        return query.text(name)
                .orElseThrow(() -> new Problem(Code.INVALID, "The URL lacks '" + name + "'. Add ?" + name + "=VALUE."));
    }

    /** A request header; the values of a repeated one are joined with commas. */
    Optional<String> header(String name) {
        List<String> values = request.getHeaders().getValuesList(name);
        return values.isEmpty() ? Optional.empty() : Optional.of(String.join(",", values));
    }

    /** The body's length, or -1 if it was not declared. */
    long declaredLength() {
        return request.getLength();
    }

    /** The body. If it is cut off or the request is aborted, reading throws instead of reporting a normal end. */
    InputStream body() {
        return new FilterInputStream(Content.Source.asInputStream(request)) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                int count = in.read(bytes, offset, length);
                if (abortReason().isPresent()) {
                    throw new IOException("The request was aborted");
                }
                return count;
            }
        };
    }

    void setHeader(String name, String value) {
        response.getHeaders().put(name, value);
    }

    void reply(int status) throws IOException {
        response.setStatus(status);
        Content.Sink.write(response, true, BufferUtil.EMPTY_BUFFER);
    }

    void reply(int status, Object json) throws IOException {
        reply(status, JSON, WireJson.printable(json).getBytes(UTF_8));
    }

    void reply(int status, String type, byte[] content) throws IOException {
        response.setStatus(status);
        setHeader("Content-Type", type);
        Content.Sink.write(response, true, ByteBuffer.wrap(content));
    }

    /**
     * Begins a 200 response. Close the stream only on success, because that tells the client that the body is complete.
     */
    OutputStream stream(String type) {
        setHeader("Content-Type", type);
        return Response.asBufferedOutputStream(request, response);
    }

    /** Replies by switching to a WebSocket, which opens when the route has returned. */
    void acceptWebSocket(FrameHandler handler) throws IOException {
        WebSockets.accept(request, response, handler);
    }

    /** Cancels the request's command, or fails a body that is still arriving. Any thread may call this. */
    void abort(Problem reason) {
        aborted = reason;
    }

    /** Why the request must end early, if it must: shutdown, or its token was revoked by any process. */
    Optional<Problem> abortReason() {
        return caller.isRevoked() ? Optional.of(Problem.wrongToken()) : Optional.ofNullable(aborted);
    }

    /** Whether the request was aborted or the client disconnected. Call it only after the whole body has been read. */
    boolean isAbandoned() {
        return abortReason().isPresent() || client.hasHungUp();
    }

    /** Call this after the reply. */
    void finish() {
        client.finish();
    }
}
