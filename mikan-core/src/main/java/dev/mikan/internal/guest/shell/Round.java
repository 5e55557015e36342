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
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a shell has said about one command, from the making of its pipes on. All of it comes from the guest. */
final class Round {
    /** The marks that supervisor.sh sends on stdout. Each may carry a number. */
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

    private static final int LONGEST_NOISE = 512;
    private static final Map<String, Mark> MARKS = new HashMap<>();

    static {
        for (Mark mark : Mark.values()) {
            MARKS.put(mark.name().toLowerCase(Locale.ROOT), mark);
        }
    }

    private final String shellToken;
    private final String nonce = Hex.random(8);
    private final Side stdout;
    private final Side stderr;
    private final Runnable onReady;
    private final Consumer<String> onFault;
    private final Monitor monitor = new Monitor();
    private final Map<Mark, Integer> heard = new EnumMap<>(Mark.class);
    private final AtomicReference<String> noise = new AtomicReference<>("");
    private final AtomicBoolean announced = new AtomicBoolean();
    private volatile Invocation.@Nullable Sink sink;
    private volatile @Nullable String fault;
    private volatile @Nullable String missingTools;

    Round(String shellToken, Runnable onReady, Consumer<String> onFault) {
        this.shellToken = shellToken;
        this.stdout = new Side(Output.STDOUT);
        this.stderr = new Side(Output.STDERR);
        this.onReady = onReady;
        this.onFault = onFault;
    }

    String nonce() {
        return nonce;
    }

    /** A command with which the fresh shell sends a mark. */
    static String say(Mark mark) {
        return "printf \"$mikan_mark\" " + mark.name().toLowerCase(Locale.ROOT);
    }

    void accept(Output stream, byte[] bytes, int offset, int length) {
        (stream == Output.STDOUT ? stdout : stderr).scanner.accept(bytes, offset, length);
    }

    /** Sets where the command's output goes, or with null that it goes nowhere. */
    void sendOutputTo(Invocation.@Nullable Sink target) {
        sink = target;
    }

    /** Records that the shell is beyond use. The first reason stands. */
    void fail(String reason) {
        monitor.change(() -> fault = fault == null ? reason : fault);
    }

    Optional<String> fault() {
        return Optional.ofNullable(fault);
    }

    Optional<String> missingTools() {
        return Optional.ofNullable(missingTools);
    }

    /** What was printed before the round began, which explains a shell that did not start. */
    String noise() {
        return Text.line(requireNonNull(noise.get()));
    }

    /** Whether the fresh shell waits for a command, and nothing holds either pipe of the round before. */
    boolean ready() {
        return stdout.ready && stderr.ready;
    }

    /** Whether the command's shell has exited and all that it wrote has been passed on. */
    boolean ended() {
        return stdout.ended && stderr.ended;
    }

    /** The number that came with a mark, if the mark was heard. */
    OptionalInt heard(Mark mark) {
        return monitor.call(() -> heard.containsKey(mark) ? OptionalInt.of(heard.get(mark)) : OptionalInt.empty());
    }

    /** Makes ready to hear a mark again. */
    void forget(Mark mark) {
        monitor.change(() -> heard.remove(mark));
    }

    /** Makes the waiters look at their conditions again. */
    void wake() {
        monitor.wake();
    }

    /** Waits for a mark, a fault or the time limit, and returns whether it was the mark. */
    boolean await(Mark mark, long nanos) {
        return await(() -> heard(mark).isPresent(), nanos);
    }

    /** Waits for a condition, a fault or the time limit, and returns whether the condition holds. */
    boolean await(BooleanSupplier condition, long nanos) {
        return monitor.await(() -> condition.getAsBoolean() || fault != null, nanos) && condition.getAsBoolean();
    }

    /** One stream. Only what lies between its "ready" and its "end" is the command's. */
    private final class Side implements MarkScanner.Listener {
        private final Output stream;
        private final MarkScanner scanner = new MarkScanner(shellToken, this);
        private volatile boolean ready;
        private volatile boolean ended;

        Side(Output stream) {
            this.stream = stream;
        }

        @Override
        public void onOutput(byte[] bytes, int offset, int length) {
            Invocation.Sink target = sink;
            if (!ready && requireNonNull(noise.get()).length() < LONGEST_NOISE) {
                noise.accumulateAndGet(
                        new String(bytes, offset, Math.min(length, LONGEST_NOISE), UTF_8), String::concat);
            } else if (ready && !ended && target != null) {
                target.accept(stream, bytes, offset, length);
            }
        }

        @Override
        public void onMark(String words) {
            if (words.startsWith(nonce)) {
                onOwnMark(words.substring(nonce.length()));
            } else if (words.equals("broken")) {
                onOwnMark(words);
            }
        }

        private void onOwnMark(String words) {
            int space = words.indexOf(' ');
            String name = space < 0 ? words : words.substring(0, space);
            String rest = space < 0 ? "0" : words.substring(space + 1);
            Mark mark = MARKS.get(name);
            if (name.equals("missing")) {
                missingTools = Text.line(rest);
                onFault.accept("it lacks a tool");
            } else if (mark == null || !isNumber(rest) || (mark == Mark.END && sink == null)) {
                if (!(name.equals("closed") && ended)) {
                    onFault.accept("a process that mikan keeps in the sandbox was killed");
                }
            } else {
                record(mark, Integer.parseInt(rest));
            }
        }

        private void record(Mark mark, int number) {
            monitor.change(() -> {
                if (stream == Output.STDOUT) {
                    heard.put(mark, number);
                }
                ready |= mark == Mark.READY;
                ended |= mark == Mark.END;
            });
            if (ready() && !announced.getAndSet(true)) {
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
