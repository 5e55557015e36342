package dev.mikan.internal.guest.terminals;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Terminal;
import dev.mikan.TerminalSize;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.internal.util.Monitor;
import dev.mikan.spi.ShellConnector;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One program on a pseudo-terminal. It knows nothing of conversations.
 *
 * <pre>
 * write -&gt; TerminalLink -&gt; helper -&gt; program
 *                       &lt;- helper &lt;-
 *          OutputRing   -&gt; Renderer, and each attachment
 * </pre>
 */
public final class GuestTerminal {
    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration INPUT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    private final TerminalLink link = new TerminalLink(new Listener());
    private final OutputRing output = new OutputRing(link::grant);
    private final Renderer renderer;
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Monitor monitor = new Monitor();
    private final Set<InputStream> attachments = new HashSet<>();

    /** Keeps one write's bytes together. */
    private final ReentrantLock typing = new ReentrantLock(true);

    private volatile TerminalSize size;

    /** Why mikan is ending it, which then stands in for the program's status. */
    private volatile @Nullable Outcome endedAs;

    public GuestTerminal(TerminalSize size) {
        this.size = size;
        this.renderer = new Renderer(size, output, answer -> link.type(answer.getBytes(UTF_8), 0, Duration.ZERO));
    }

    /**
     * Returns when the program runs.
     *
     * @param script from {@link TerminalScript}
     */
    public void start(ShellConnector shells, String script) throws IOException {
        link.start(HelperLauncher.launch(shells, "mikan-terminal", "A terminal", script, link), START_TIMEOUT);
        renderer.start();
    }

    public long pid() {
        return link.pid();
    }

    private final class Listener implements TerminalLink.Listener {
        @Override
        public void onOutput(byte[] bytes) {
            output.add(bytes);
            renderer.onOutput();
        }

        @Override
        public void onExit(int code) {
            finish(new Outcome.Exited(code));
        }

        @Override
        public void onLost(String reason) {
            finish(new Outcome.Lost(reason));
        }
    }

    private void finish(Outcome seen) {
        outcome.complete(Optional.ofNullable(endedAs).orElse(seen));
        output.end();
        renderer.end();
        monitor.wake();
    }

    public void write(byte[] bytes) {
        int typed = 0;
        boolean turn = false;
        try {
            turn = typing.tryLock() || typing.tryLock(INPUT_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
            for (int count = 1; turn && count > 0 && typed < bytes.length; typed += count) {
                count = link.type(bytes, typed, INPUT_TIMEOUT);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            if (turn) {
                typing.unlock();
            }
        }
        if (typed < bytes.length) {
            throw notTyped(typed + " of " + bytes.length + " bytes were typed.");
        }
    }

    private MikanException notTyped(String count) {
        if (link.isClosed()) {
            return new MikanException(Kind.CONFLICT, "The terminal's program has ended. Open another. " + count);
        }
        return new MikanException(
                Kind.BUSY,
                (Thread.currentThread().isInterrupted()
                                ? "The wait for the terminal's program to read its input was interrupted. "
                                : "The terminal's program has read no input for " + INPUT_TIMEOUT.toSeconds()
                                        + " s. Wait for it, or close the terminal. ")
                        + count);
    }

    public void press(List<String> keys) {
        String prefix = renderer.use(Emulator::cursorKeyPrefix);
        write(keys.stream()
                .map(key -> KeySequences.encode(key, prefix))
                .collect(Collectors.joining())
                .getBytes(UTF_8));
    }

    /** Returns the screens whose rows it has cut or padded, as they were before. */
    public List<ScreenRows> resize(TerminalSize next) {
        return renderer.use(emulator -> {
            List<ScreenRows> before = emulator.resize(next);
            link.resize(next);
            size = next;
            return before;
        });
    }

    public TerminalSize size() {
        return size;
    }

    public ScreenRows rows() {
        return renderer.use(Emulator::rows);
    }

    public long outputBytes() {
        return output.total();
    }

    public long awaitOutput(long offset, Duration limit) {
        output.awaitMoreThan(offset, limit);
        return output.total();
    }

    /** Completed before an attachment's stream ends. */
    public CompletableFuture<Outcome> whenEnded() {
        return outcome.copy();
    }

    public Optional<Outcome> await(Duration limit) {
        var unused = monitor.awaitUnlessInterrupted(outcome::isDone, TimeUnit.NANOSECONDS.convert(limit));
        return outcome();
    }

    public Optional<Outcome> outcome() {
        return outcome.isDone() ? Optional.of(outcome.join()) : Optional.empty();
    }

    /** The raw output, until the stream is closed. */
    public InputStream attach() {
        return monitor.call(() -> {
            if (attachments.size() == Terminal.MAX_ATTACHMENTS) {
                throw new MikanException(
                        Kind.BUSY,
                        "This terminal has " + Terminal.MAX_ATTACHMENTS
                                + " attachments, which is the limit. Close one.");
            }
            OutputRing.Reader reader = output.newReader();
            attachments.add(reader);
            renderer.setAttached(true);
            return new FilterInputStream(reader) {
                @Override
                public void close() {
                    reader.close();
                    monitor.change(() -> {
                        attachments.remove(reader);
                        renderer.setAttached(!attachments.isEmpty());
                    });
                }
            };
        });
    }

    public boolean isAttached() {
        return monitor.call(() -> !attachments.isEmpty());
    }

    /** Begins to end its processes, unless they have ended. */
    public void requestEnd(Outcome as) {
        if (endedAs == null) {
            endedAs = as;
        }
        link.requestClose();
    }

    /** Waits for the end that was asked for, and hangs up on a helper that does not answer. */
    public void awaitEnd() {
        var unused = monitor.await(outcome::isDone, CLOSE_TIMEOUT.toNanos());
        link.close("the terminal was closed");
    }
}
