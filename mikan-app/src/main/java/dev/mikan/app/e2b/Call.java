package dev.mikan.app.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.mikan.ConversationId;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.wire.HangUpDetector;
import dev.mikan.app.wire.MemoryBudget;
import dev.mikan.app.wire.StrictUrlDecoder;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.RequestFields;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.io.input.BoundedInputStream;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** One request and its reply. Every method blocks the request's own virtual thread. */
final class Call implements AutoCloseable {
    private static final String STREAM_TYPE = "application/connect+json";
    private static final int ENVELOPE_HEADER = 5;
    private static final Duration LINGER = Duration.ofSeconds(2);

    /** Requests that name no sandbox share one part of the memory budget. */
    private static final ConversationId PLATFORM = new ConversationId("e2b");

    private final Request request;
    private final Response response;
    private final MemoryBudget budget;
    private final HangUpDetector client;
    private final Thread thread = Thread.currentThread();
    private ConversationId payer = PLATFORM;
    private MemoryBudget.@Nullable Reservation memory;
    private @Nullable InputStream body;
    private @Nullable ConnectStream stream;
    private volatile @Nullable E2bError cutBy;
    private boolean finished;

    Call(Request request, Response response, MemoryBudget budget) {
        this.request = request;
        this.response = response;
        this.budget = budget;
        this.client = new HangUpDetector(request);
    }

    String method() {
        return request.getMethod();
    }

    HttpFields headers() {
        return request.getHeaders();
    }

    /** Empty text if it is missing. */
    String header(String name) {
        return requireNonNullElse(headers().get(name), "");
    }

    /** The port that the request came to. */
    int port() {
        return Request.getLocalPort(request);
    }

    RequestFields query(String... known) {
        Map<String, Object> given = StrictUrlDecoder.query(request.getHttpURI().getQuery(), List.of());
        return new RequestFields(given, List.of(known));
    }

    /** Counts the bodies that are read from now on against this conversation's memory. */
    void chargeTo(ConversationId conversation) {
        payer = conversation;
    }

    InputStream body() {
        if (body == null) {
            body = Content.Source.asInputStream(request);
        }
        return body;
    }

    /** A body of JSON, or the first message of a stream. No body counts as one with no fields. */
    RequestFields json(String... known) throws IOException {
        if (header("Content-Type").contains("proto") || header("Content-Type").contains("grpc")) {
            throw E2bError.lacks("Protobuf's binary form", "Use Connect with JSON, as E2B's SDKs do.");
        }
        if (isStream()) {
            return nextMessage(known).orElseThrow(() -> new EOFException("The stream has no message"));
        }
        boolean chunked = headers().contains("Transfer-Encoding");
        return chunked || request.getLength() > 0
                ? parse(chunked ? WireJson.MAX_BYTES : request.getLength(), known)
                : new RequestFields(Map.of(), List.of());
    }

    /** The next message of a stream: a byte of flags, four of length, and JSON. */
    Optional<RequestFields> nextMessage(String... known) throws IOException {
        byte[] header = body().readNBytes(ENVELOPE_HEADER);
        if (header.length == 0) {
            return Optional.empty();
        }
        if (header.length < ENVELOPE_HEADER) {
            throw new EOFException("The stream ends inside a message");
        }
        if (header[0] != 0) {
            throw E2bError.lacks("compressed messages", "Send them as they are.");
        }
        return Optional.of(parse(Integer.toUnsignedLong(ByteBuffer.wrap(header).getInt(1)), known));
    }

    private RequestFields parse(long length, String... known) throws IOException {
        if (length > WireJson.MAX_BYTES) {
            throw WireJson.tooLarge();
        }
        releaseMemory();
        MemoryBudget.Reservation reserved = budget.newReservation(payer);
        memory = reserved;
        InputStream part = BoundedInputStream.builder()
                .setInputStream(body())
                .setMaxCount(length)
                .setPropagateClose(false)
                .get();
        Map<String, @Nullable Object> members = WireJson.readObject(part, reserved, Map.of());
        reserved.check();
        return new RequestFields(members, List.of(known));
    }

    /** The time that the caller gives the call, if it gives one. */
    Optional<Duration> timeout() {
        String millis = header("Connect-Timeout-Ms");
        if (!millis.matches("\\d{0,10}")) {
            throw new E2bError(Code.INVALID, "The timeout must be a whole number of milliseconds, or 0 for none.");
        }
        return Optional.of(Duration.ofMillis(Long.parseLong("0" + millis))).filter(Duration::isPositive);
    }

    void setHeader(String name, String value) {
        response.getHeaders().put(name, value);
    }

    void replyEmpty() throws IOException {
        response.setStatus(204);
        Content.Sink.write(response, true, BufferUtil.EMPTY_BUFFER);
    }

    void reply(int status, Object json) throws IOException {
        response.setStatus(status);
        setHeader("Content-Type", "application/json");
        Content.Sink.write(response, true, ByteBuffer.wrap(WireJson.MAPPER.writeValueAsBytes(json)));
    }

    /** Close it only on success, because that tells the client that the body is complete. */
    OutputStream replyWithBytes() {
        setHeader("Content-Type", "application/octet-stream");
        return Response.asBufferedOutputStream(request, response);
    }

    /** Begins a reply of Connect messages. The request must have been read, but for its end. */
    ConnectStream replyWithStream() throws IOException {
        if (body().read() >= 0) {
            throw new E2bError(Code.INVALID, "This call takes one message. Send no more.");
        }
        return stream();
    }

    private ConnectStream stream() {
        if (stream == null) {
            setHeader("Content-Type", STREAM_TYPE);
            setHeader("X-Accel-Buffering", "no");
            stream = new ConnectStream(response);
        }
        return stream;
    }

    private boolean isStream() {
        return header("Content-Type").startsWith("application/connect+");
    }

    /** Ends the request early, from any thread. The interrupt cancels what it has asked the library for. */
    synchronized void cut(E2bError reason) {
        if (!finished && cutBy == null) {
            cutBy = reason;
            thread.interrupt();
        }
    }

    /** Throws if the request was cut or its client has gone. Call it only after the whole body has been read. */
    void checkWanted() throws IOException {
        if (cutBy != null || client.hasHungUp()) {
            throw new EofException("The request was abandoned");
        }
    }

    /** Sends the error in the form that the route's client reads, or throws if it is too late for that. */
    void fail(Throwable failure, boolean connect) throws IOException {
        finish();
        E2bError cut = cutBy;
        E2bError error = cut == null ? E2bError.of(failure) : cut;
        if (stream != null || (isStream() && error.code != Code.NOT_RUNNING)) {
            stream().fail(error);
        } else if (response.isCommitted()) {
            throw new EofException("The reply is incomplete");
        } else {
            reply(error.code.status, connect && error.code != Code.NOT_RUNNING ? error.asConnect() : error.asRest());
        }
        discardBody();
    }

    /** Gives a client that is still sending the time to read the error. On a closed connection it would see a broken pipe. */
    private void discardBody() {
        long start = System.nanoTime();
        while (System.nanoTime() - start < LINGER.toNanos()) {
            Content.Chunk chunk = request.read();
            if (chunk == null) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
            } else {
                chunk.release();
                if (chunk.isLast()) {
                    return;
                }
            }
        }
    }

    private synchronized void finish() {
        finished = true;
        var unused = Thread.interrupted();
    }

    private void releaseMemory() {
        if (memory != null) {
            memory.close();
            memory = null;
        }
    }

    @Override
    public void close() {
        finish();
        releaseMemory();
        client.finish();
    }
}
