package dev.mikan.app.http;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Terminal;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.RequestFields;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.websocket.core.CloseStatus;
import org.eclipse.jetty.websocket.core.CoreSession;
import org.eclipse.jetty.websocket.core.Frame;
import org.eclipse.jetty.websocket.core.FrameHandler;
import org.eclipse.jetty.websocket.core.OpCode;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.type.TypeReference;

/**
 * A WebSocket that is attached to a terminal. Binary messages are its raw input and output. Text messages are JSON: the
 * client may send {@code resize}, and the last message to it is {@code end} or {@code error}.
 *
 * <p>Each direction holds one frame at a time. The next output is read when the last has been sent, and the next frame is
 * read when the last has been typed. A watcher pings the client, and ends the stream when the client has gone silent or its
 * token was revoked. The terminal goes on without the stream.
 */
final class TerminalStream implements FrameHandler {
    /** Jetty hands a longer frame over in parts of this size. */
    private static final int MAX_FRAME_BYTES = 32 << 10;

    private static final int MAX_CONTROL_BYTES = 1024;
    private static final int PINGS_PER_SILENCE_LIMIT = 8;
    private static final Duration WATCH_INTERVAL = Duration.ofMillis(250);

    /** How long a client gets to take the last message, when the stream is ended from this side. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(3);

    private final Terminal.Attachment attachment;
    private final Terminal terminal;
    private final Supplier<Optional<Problem>> abortReason;
    private final Duration silenceLimit;
    private final Consumer<TerminalStream> onRelease;
    private final ByteArrayOutputStream control = new ByteArrayOutputStream();
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final Monitor monitor = new Monitor();
    private boolean released;
    private boolean inText;
    private volatile @Nullable Problem failure;
    private volatile long lastHeard = System.nanoTime();

    @SuppressWarnings("NullAway.Init") // Jetty calls onOpen first.
    private volatile CoreSession session;

    /** @param onRelease called at least once, when the stream is gone */
    TerminalStream(
            Terminal.Attachment attachment,
            Supplier<Optional<Problem>> abortReason,
            Duration silenceLimit,
            Consumer<TerminalStream> onRelease) {
        this.attachment = attachment;
        this.terminal = attachment.terminal();
        this.abortReason = abortReason;
        this.silenceLimit = silenceLimit;
        this.onRelease = onRelease;
    }

    @Override
    public void onOpen(CoreSession opened, Callback callback) {
        session = opened;
        opened.setAutoFragment(true);
        opened.setMaxFrameSize(MAX_FRAME_BYTES);
        // The watcher has its own limit. Jetty's would count the pings as activity.
        opened.setIdleTimeout(Duration.ZERO);
        callback.succeeded();
        Thread.ofVirtual().name("mikan-terminal-output").start(this::sendOutput);
        Thread.ofVirtual().name("mikan-terminal-watcher").start(this::watch);
        opened.demand();
    }

    /** Jetty calls this on a virtual thread, so it may block. */
    @Override
    public void onFrame(Frame frame, Callback callback) {
        lastHeard = System.nanoTime();
        try {
            switch (frame.getOpCode()) {
                case OpCode.CLOSE -> {
                    callback.succeeded();
                    return;
                }
                case OpCode.PING -> send(new Frame(OpCode.PONG, ByteBuffer.wrap(payload(frame))));
                case OpCode.PONG -> {}
                default -> receive(frame);
            }
        } catch (IOException e) {
            session.abort();
        } catch (Problem problem) {
            fail(problem);
        } catch (MikanException e) {
            // A conflict means that the program has ended, which the last message will say.
            if (e.kind() != Kind.CONFLICT) {
                fail(Problem.of(e));
            }
        }
        callback.succeeded();
        session.demand();
    }

    @Override
    public void onError(Throwable cause, Callback callback) {
        callback.succeeded();
    }

    @Override
    public void onClosed(CloseStatus status, Callback callback) {
        release();
        callback.succeeded();
    }

    /** Ends the stream with an {@code error} message. Any thread may call this. */
    void fail(Problem problem) {
        if (failure == null) {
            failure = problem;
        }
        attachment.close();
    }

    void release() {
        monitor.change(() -> released = true);
        attachment.close();
        onRelease.accept(this);
    }

    private void receive(Frame frame) {
        abortReason.get().ifPresent(this::fail);
        if (failure != null) {
            return;
        }
        if (frame.getOpCode() != OpCode.CONTINUATION) {
            inText = frame.getOpCode() == OpCode.TEXT;
        }
        if (!inText) {
            terminal.write(payload(frame));
            return;
        }
        if (control.size() + frame.getPayloadLength() > MAX_CONTROL_BYTES) {
            throw new Problem(Code.TOO_LARGE, "A text message is over the limit of 1 KiB. Send input as binary.");
        }
        control.writeBytes(payload(frame));
        if (frame.isFin()) {
            byte[] json = control.toByteArray();
            control.reset();
            TerminalFields.resize(terminal, parseResize(json));
        }
    }

    private static RequestFields parseResize(byte[] json) {
        try {
            Map<String, Object> members = WireJson.MAPPER.readValue(json, new TypeReference<Map<String, Object>>() {});
            if (members != null && "resize".equals(members.get("type"))) {
                return new RequestFields(members, List.of("type", "cols", "rows"));
            }
        } catch (JacksonException e) {
            // Its message would quote the text, which may be keys that were sent in the wrong kind of message.
        }
        throw new Problem(
                Code.INVALID,
                "A text message must be JSON such as {\"type\": \"resize\", \"cols\": 120, \"rows\": 40}. Send input as"
                        + " binary.");
    }

    private void sendOutput() {
        byte[] buffer = new byte[MAX_FRAME_BYTES];
        try {
            for (int count; (count = read(buffer)) >= 0; ) {
                send(new Frame(OpCode.BINARY, ByteBuffer.wrap(buffer, 0, count)));
            }
            sendLastMessage();
        } catch (IOException e) {
            session.abort();
        }
    }

    private int read(byte[] buffer) throws IOException {
        return failure == null ? attachment.output().read(buffer) : -1;
    }

    private void sendLastMessage() throws IOException {
        Problem problem = failure;
        Optional<Outcome> outcome = terminal.outcome();
        var message = new LinkedHashMap<String, @Nullable Object>();
        if (problem != null) {
            message.put("type", "error");
            message.put("code", problem.code.label());
            message.put("detail", problem.getMessage());
        } else if (outcome.isPresent()) {
            message.put("type", "end");
            TerminalFields.putOutcome(message, outcome.get());
        } else {
            // The client has closed the stream.
            return;
        }
        send(new Frame(OpCode.TEXT, WireJson.printable(message)));
        // Always a normal close, after which Jetty waits for the client's. Any other could cut off the last message.
        session.close(CloseStatus.NORMAL, "", Callback.NOOP);
    }

    private void watch() {
        long lastPing = System.nanoTime();
        while (!awaitRelease(WATCH_INTERVAL)) {
            abortReason.get().ifPresent(this::fail);
            long now = System.nanoTime();
            if (now - lastHeard > silenceLimit.toNanos()) {
                break;
            }
            if (failure != null || isCutShort()) {
                var unused = awaitRelease(CLOSE_TIMEOUT);
                break;
            }
            if (now - lastPing > silenceLimit.toNanos() / PINGS_PER_SILENCE_LIMIT) {
                lastPing = now;
                ping();
            }
        }
        session.abort();
        release();
    }

    /** After a program's own end, a slow client gets all the time it needs. After a close or a purge it does not. */
    private boolean isCutShort() {
        return terminal.outcome()
                .filter(outcome -> outcome instanceof Outcome.Cancelled || outcome instanceof Outcome.Lost)
                .isPresent();
    }

    private void ping() {
        if (session.isOutputOpen() && pinging.compareAndSet(false, true)) {
            session.sendFrame(new Frame(OpCode.PING), Callback.from(() -> pinging.set(false)), false);
        }
    }

    private boolean awaitRelease(Duration limit) {
        return monitor.await(() -> released, limit.toNanos());
    }

    private void send(Frame frame) throws IOException {
        try (Blocker.Callback sent = Blocker.callback()) {
            session.sendFrame(frame, sent, false);
            sent.block();
        }
    }

    private static byte[] payload(Frame frame) {
        return frame.hasPayload() ? BufferUtil.toArray(frame.getPayload()) : new byte[0];
    }
}
