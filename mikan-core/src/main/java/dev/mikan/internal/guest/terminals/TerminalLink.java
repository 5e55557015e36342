package dev.mikan.internal.guest.terminals;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.TerminalSize;
import dev.mikan.internal.guest.relay.Frame;
import dev.mikan.internal.guest.relay.FrameReader;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The frames between mikan and one terminal's helper; {@code helper/terminal.c} has the same constants.
 *
 * <p>Each side may have a window of bytes on their way, and gets CREDIT for those that the other has passed on. The guest
 * may have replaced the helper, so a frame that a true one would not send ends the link. A thread of the link's own
 * writes, and is the only one that a helper can block.
 */
final class TerminalLink implements ShellConnector.Receiver {
    static final int OUTPUT_WINDOW = 128 << 10;
    static final int INPUT_WINDOW = 64 << 10;
    private static final int MAX_INPUT_FRAME = 16 << 10;
    private static final int MAX_SAID_BYTES = 500;

    /** Called in order. No method may block. */
    interface Listener {
        void onOutput(byte[] bytes);

        /** The program and its processes have ended, and all their output has come. */
        void onExit(int code);

        /** The link has ended in another way. */
        void onLost(String reason);
    }

    private final Listener listener;
    private final FrameReader reader = new FrameReader(this::onFrame);
    private final CompletableFuture<Integer> ready = new CompletableFuture<>();
    private final Monitor monitor = new Monitor();

    private final ByteArrayOutputStream said = new ByteArrayOutputStream();
    private ShellConnector.@Nullable Channel channel;
    private boolean closed;

    // What waits to be sent. None of it grows while the helper does not read.
    private final ByteArrayOutputStream input = new ByteArrayOutputStream();
    private @Nullable TerminalSize size;
    private int owed;
    private boolean closeIsDue;

    private int inputRoom = INPUT_WINDOW;
    private int inputOnItsWay;
    private int outputRoom = OUTPUT_WINDOW;

    TerminalLink(Listener listener) {
        this.listener = listener;
    }

    /** The program's process id, once {@link #start} has returned. */
    int pid() {
        return ready.join();
    }

    /**
     * Waits until the program runs.
     *
     * @throws IOException with what the helper said on stderr
     */
    void start(ShellConnector.Channel opened, Duration timeout) throws IOException {
        monitor.change(() -> channel = opened);
        try {
            ready.orTimeout(timeout.toNanos(), TimeUnit.NANOSECONDS).join();
        } catch (CompletionException e) {
            close("the helper did not start");
            opened.close();
            String words = monitor.call(() -> Text.line(said.toString(UTF_8).strip()));
            throw new IOException(words.isBlank() ? "the helper did not start" : words, e);
        }
        // A platform thread, because a write to a full pipe would hold a virtual thread's carrier.
        Thread.ofPlatform().daemon().name("mikan-terminal").stackSize(256 << 10).start(() -> write(opened));
    }

    /** Queues as many of the bytes as there is room for within {@code timeout}, and returns how many. */
    int type(byte[] bytes, int offset, Duration timeout) {
        var unused = monitor.awaitUnlessInterrupted(() -> inputRoom > 0 || closed, timeout.toNanos());
        return monitor.call(() -> {
            int count = closed ? 0 : Math.min(inputRoom, bytes.length - offset);
            input.write(bytes, offset, count);
            inputRoom -= count;
            monitor.wake();
            return count;
        });
    }

    boolean isClosed() {
        return monitor.call(() -> closed);
    }

    void resize(TerminalSize next) {
        monitor.change(() -> size = next);
    }

    /** Lets the helper send this many more bytes. */
    void grant(int bytes) {
        monitor.change(() -> owed += bytes);
    }

    /** Has the helper end the processes. It answers with EXIT. */
    void requestClose() {
        monitor.change(() -> closeIsDue = true);
    }

    /** Hangs up, at which the helper ends the processes and itself. */
    void close(String reason) {
        end(reason, () -> listener.onLost(reason));
    }

    private void end(String reason, Runnable tell) {
        if (monitor.call(() -> {
            boolean first = !closed;
            closed = true;
            monitor.wake();
            return first;
        })) {
            ready.completeExceptionally(new IOException(reason));
            monitor.call(() -> Optional.ofNullable(channel)).ifPresent(ShellConnector.Channel::close);
            tell.run();
        }
    }

    private void write(ShellConnector.Channel opened) {
        try (AutoCloseable hangUp = opened::close) {
            while (true) {
                monitor.await(() -> closed || input.size() > 0 || size != null || owed > 0 || closeIsDue);
                if (isClosed()) {
                    return;
                }
                byte[] frames = monitor.call(this::takeFrames);
                opened.write(frames, 0, frames.length);
            }
        } catch (Exception e) {
            close("the connection to the sandbox broke: " + Text.reason(e));
        }
    }

    /** A resize goes first, so that what is typed after it meets the new size. */
    private byte[] takeFrames() {
        var frames = new ByteArrayOutputStream();
        TerminalSize next = size;
        if (next != null) {
            frames.writeBytes(Frame.RESIZE.encode(0, number(next.columns() << 16 | next.rows())));
        }
        byte[] typed = input.toByteArray();
        for (int at = 0; at < typed.length; at += MAX_INPUT_FRAME) {
            int end = Math.min(typed.length, at + MAX_INPUT_FRAME);
            frames.writeBytes(Frame.DATA.encode(0, Arrays.copyOfRange(typed, at, end)));
        }
        if (owed > 0) {
            frames.writeBytes(Frame.CREDIT.encode(0, number(owed)));
        }
        if (closeIsDue) {
            frames.writeBytes(Frame.CLOSE.encode(0, new byte[0]));
        }
        // Counted only now, or a helper that reads nothing could give and take credit without end.
        inputOnItsWay += typed.length;
        outputRoom += owed;
        size = null;
        input.reset();
        owed = 0;
        closeIsDue = false;
        return frames.toByteArray();
    }

    private static byte[] number(int value) {
        return ByteBuffer.allocate(Integer.BYTES).putInt(value).array();
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        if (stream == Output.STDERR) {
            monitor.change(() -> said.write(bytes, offset, Math.min(length, MAX_SAID_BYTES - said.size())));
        } else if (!isClosed()) {
            try {
                reader.read(ByteBuffer.wrap(bytes, offset, length));
            } catch (ProtocolException e) {
                close("the helper sent " + e.getMessage());
            }
        }
    }

    @Override
    public boolean isInteractive() {
        return true;
    }

    @Override
    public void onClosed(String reason) {
        close("the sandbox stopped, or the connection to it broke");
    }

    private void onFrame(Frame type, int id, byte[] payload) throws ProtocolException {
        Frame.require(!isClosed(), "a frame after the end");
        Frame.require(ready.isDone() != (type == Frame.READY), "no greeting, or a second one");
        switch (type) {
            case READY -> ready.complete(ByteBuffer.wrap(payload).getInt());
            case DATA -> {
                Frame.require(monitor.call(() -> (outputRoom -= payload.length) >= 0), "more than it had credit for");
                listener.onOutput(payload);
            }
            case CREDIT -> onCredit(ByteBuffer.wrap(payload).getInt());
            case EXIT -> {
                int code = ByteBuffer.wrap(payload).getInt();
                Frame.require(code >= 0 && code <= 255, "a status that no program has");
                end("the program ended", () -> listener.onExit(code));
            }
            default -> throw new ProtocolException("a frame that is not a terminal's");
        }
    }

    private void onCredit(int bytes) throws ProtocolException {
        Frame.require(monitor.call(() -> bytes > 0 && bytes <= inputOnItsWay), "credit for input that it never got");
        monitor.change(() -> {
            inputOnItsWay -= bytes;
            inputRoom += bytes;
        });
    }
}
