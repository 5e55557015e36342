package dev.mikan.internal.guest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Output;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a shell has reported about one command. All of it comes from the guest, and none of it is trusted.
 *
 * <p>It is created before the command is known, with a random nonce that the guest repeats in each mark. Marks with
 * another nonce belong to an earlier command and are ignored. Stdout and stderr each go through three phases:
 *
 * <ol>
 *   <li>Before {@code READY}, bytes are not the command's. The first few are kept, to explain a failed start.
 *   <li>From {@code READY} to {@code END}, bytes go to the command's sink.
 *   <li>After {@code END}, bytes come from background children, and are dropped.
 * </ol>
 *
 * <p>An unknown or misplaced mark is a failure. A failure is final, and ends every wait.
 */
final class CommandState {
    /** The marks that supervisor.sh sends on stdout; its header explains them. Each may carry a number. */
    enum Mark {
        READY,
        PONG,
        NOCWD,
        GO,
        GOT,
        TAKEN,
        END,
        MEMORY,
        STOPPED
    }

    private static final int MAX_STARTUP_OUTPUT = 512;
    private static final Map<String, Mark> MARKS = new HashMap<>();

    static {
        for (Mark mark : Mark.values()) {
            MARKS.put(mark.name().toLowerCase(Locale.ROOT), mark);
        }
    }

    private final String shellToken;
    private final String nonce = Hex.random(8);
    private final StreamListener stdout;
    private final StreamListener stderr;
    private final Runnable onReady;
    private final Consumer<String> onFailure;
    private final Monitor monitor = new Monitor();
    private final Map<Mark, Integer> received = new EnumMap<>(Mark.class);
    private final AtomicReference<String> startupOutput = new AtomicReference<>("");
    private final AtomicBoolean readyReported = new AtomicBoolean();
    private volatile Invocation.@Nullable Sink sink;
    private volatile Runnable onGo = () -> {};
    private volatile @Nullable String failure;
    private volatile @Nullable String missingTools;
    private final AtomicInteger deliveries = new AtomicInteger();
    private volatile boolean checkRequested;
    private volatile long lastDelivery = System.nanoTime();

    CommandState(String shellToken, Runnable onReady, Consumer<String> onFailure) {
        this.shellToken = shellToken;
        this.stdout = new StreamListener(Output.STDOUT);
        this.stderr = new StreamListener(Output.STDERR);
        this.onReady = onReady;
        this.onFailure = onFailure;
    }

    String nonce() {
        return nonce;
    }

    /** A command with which the command's shell sends a mark. */
    static String printMark(Mark mark) {
        return "printf \"$mikan_mark\" " + mark.name().toLowerCase(Locale.ROOT);
    }

    void accept(Output stream, byte[] bytes, int offset, int length) {
        (stream == Output.STDOUT ? stdout : stderr).scanner.accept(bytes, offset, length);
    }

    /** Sets where the command's output goes, or with null that it goes nowhere. */
    void sendOutputTo(Invocation.@Nullable Sink target) {
        sink = target;
    }

    /** Sets a quick action for the {@code GO} mark. */
    void onGo(Runnable action) {
        onGo = action;
    }

    /** Records that the shell can no longer be used. The first reason stands. */
    void fail(String reason) {
        monitor.change(() -> failure = failure == null ? reason : failure);
    }

    Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    Optional<String> missingTools() {
        return Optional.ofNullable(missingTools);
    }

    /** What was printed before {@code READY}, which explains a shell that did not start. */
    String startupOutput() {
        return Text.line(requireNonNull(startupOutput.get()));
    }

    /** Whether the guest is waiting for this command, and no process holds the previous command's pipes. */
    boolean ready() {
        return stdout.ready && stderr.ready;
    }

    /** Whether the command's shell has exited and all that it wrote has been passed on. */
    boolean ended() {
        return stdout.ended && stderr.ended;
    }

    /** Whether no output has come for so long. Output that a slow reader is holding up counts as coming. */
    boolean silentFor(long nanos) {
        return deliveries.get() == 0 && System.nanoTime() - lastDelivery >= nanos;
    }

    /** The number that came with a mark, if the mark has arrived. */
    OptionalInt received(Mark mark) {
        return monitor.call(
                () -> received.containsKey(mark) ? OptionalInt.of(received.get(mark)) : OptionalInt.empty());
    }

    /** Forgets a mark, so that the next one can be awaited. */
    void clear(Mark mark) {
        monitor.change(() -> received.remove(mark));
    }

    /** Asks the thread that waits for the command to check that the shell still answers. */
    void requestCheck() {
        monitor.change(() -> checkRequested = true);
    }

    boolean checkRequested() {
        return checkRequested;
    }

    void clearCheckRequest() {
        checkRequested = false;
    }

    /** Makes the waiters look at their conditions again. */
    void wake() {
        monitor.wake();
    }

    /** Waits for a mark, a failure or the timeout, and returns whether it was the mark. */
    boolean await(Mark mark, long nanos) {
        return await(() -> received(mark).isPresent(), nanos);
    }

    /** Waits for a condition, a failure or the timeout, and returns whether the condition holds. */
    boolean await(BooleanSupplier condition, long nanos) {
        return monitor.await(() -> condition.getAsBoolean() || failure != null, nanos) && condition.getAsBoolean();
    }

    /** One stream. Only what lies between its "ready" and its "end" is the command's. */
    private final class StreamListener implements MarkScanner.Listener {
        private final Output stream;
        private final MarkScanner scanner = new MarkScanner(shellToken, this);
        private volatile boolean ready;
        private volatile boolean ended;

        StreamListener(Output stream) {
            this.stream = stream;
        }

        @Override
        public void onOutput(byte[] bytes, int offset, int length) {
            Invocation.Sink target = sink;
            if (!ready && requireNonNull(startupOutput.get()).length() < MAX_STARTUP_OUTPUT) {
                startupOutput.accumulateAndGet(
                        new String(bytes, offset, Math.min(length, MAX_STARTUP_OUTPUT), UTF_8), String::concat);
            } else if (ready && !ended && target != null) {
                deliveries.incrementAndGet();
                target.accept(stream, bytes, offset, length);
                lastDelivery = System.nanoTime();
                deliveries.decrementAndGet();
            }
        }

        @Override
        public void onMark(String text) {
            if (text.startsWith(nonce)) {
                onCommandMark(text.substring(nonce.length()));
            } else if (text.equals("broken")) {
                onCommandMark(text);
            }
        }

        private void onCommandMark(String text) {
            int space = text.indexOf(' ');
            String name = space < 0 ? text : text.substring(0, space);
            if (stream == Output.STDOUT && (name.equals("ready-both") || name.equals("end-both"))) {
                String plain = text.replace("-both", "");
                stderr.onCommandMark(plain);
                onCommandMark(plain);
                return;
            }
            String rest = space < 0 ? "0" : text.substring(space + 1);
            Mark mark = MARKS.get(name);
            if (name.equals("missing")) {
                missingTools = Text.line(rest);
                onFailure.accept("it lacks a tool");
            } else if (mark == null || !isNumber(rest) || (mark == Mark.END && sink == null)) {
                if (!(name.equals("closed") && ended)) {
                    onFailure.accept("a process that mikan keeps in the sandbox was killed");
                }
            } else {
                record(mark, Integer.parseInt(rest));
            }
        }

        private void record(Mark mark, int number) {
            if (mark == Mark.GO) {
                onGo.run();
            }
            monitor.change(() -> {
                if (stream == Output.STDOUT) {
                    received.put(mark, number);
                }
                ready |= mark == Mark.READY;
                ended |= mark == Mark.END;
            });
            if (ready() && !readyReported.getAndSet(true)) {
                onReady.run();
            }
        }

        private static boolean isNumber(String text) {
            boolean digits = !text.isEmpty() && text.length() < 10;
            for (int i = 0; digits && i < text.length(); i++) {
                digits = text.charAt(i) >= '0' && text.charAt(i) <= '9';
            }
            return digits;
        }
    }
}
