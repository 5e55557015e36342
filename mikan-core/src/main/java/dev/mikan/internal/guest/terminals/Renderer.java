package dev.mikan.internal.guest.terminals;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.TerminalSize;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.WholeCharacters;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Keeps a terminal's screen up to date. It has a platform thread of its own, since a few bytes can ask for much drawing,
 * and that must not hold a virtual thread's carrier.
 *
 * <p>While a real terminal is attached, that one answers the program's questions. Drawing then waits until much output
 * has come or somebody looks, so that it does not compete with a key's echo.
 */
final class Renderer {
    private static final int PIECE_BYTES = 4096;
    private static final int MAX_DEFERRED_BYTES = TerminalLink.OUTPUT_WINDOW / 4;
    private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(5);

    private final OutputRing output;
    private final OutputRing.Reader reader;
    private final Consumer<String> answers;
    private final Thread thread;

    /** Guards the emulator. It is fair, so that a look is not kept waiting by a flood. */
    private final ReentrantLock drawing = new ReentrantLock(true);

    private final Emulator emulator;
    private final Monitor progress = new Monitor();
    private long drawn;
    private volatile boolean attached;

    /** A real terminal has seen the output up to here. */
    private volatile long answeredByOthers;

    private volatile boolean ended;

    Renderer(TerminalSize size, OutputRing output, Consumer<String> answers) {
        this.output = output;
        this.reader = output.newReader();
        this.answers = answers;
        this.emulator = new Emulator(size);
        this.thread = Thread.ofPlatform()
                .daemon()
                .name("mikan-screen")
                .stackSize(256 << 10)
                .unstarted(this::run);
    }

    void start() {
        thread.start();
    }

    void onOutput() {
        if (!attached || reader.available() >= MAX_DEFERRED_BYTES) {
            LockSupport.unpark(thread);
        }
    }

    void setAttached(boolean now) {
        if (attached && !now) {
            answeredByOthers = output.total();
        }
        attached = now;
    }

    /** The thread ends once it has drawn what is left. */
    void end() {
        ended = true;
        LockSupport.unpark(thread);
    }

    /** Uses the emulator, once it has drawn the output that has come by now. */
    <T> T use(Function<Emulator, T> work) {
        long wanted = output.total();
        LockSupport.unpark(thread);
        var unused = progress.await(() -> drawn >= wanted, CATCH_UP_TIMEOUT.toNanos());
        drawing.lock();
        try {
            return work.apply(emulator);
        } finally {
            drawing.unlock();
        }
    }

    private void run() {
        var piece = new byte[PIECE_BYTES];
        try (reader;
                var characters = new WholeCharacters(this::draw)) {
            while (true) {
                boolean last = ended;
                int count = reader.take(piece, 0, piece.length);
                if (count > 0) {
                    characters.write(piece, 0, count);
                    progress.change(() -> drawn += count);
                } else if (last) {
                    return;
                } else {
                    LockSupport.park();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void draw(byte[] bytes) {
        String answer;
        drawing.lock();
        try {
            answer = emulator.write(new String(bytes, UTF_8));
        } finally {
            drawing.unlock();
        }
        if (!answer.isEmpty() && !attached && progress.call(() -> drawn) + bytes.length > answeredByOthers) {
            answers.accept(answer);
        }
    }
}
