package dev.mikan.backends.cloudflare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.backends.cloudflare.ExecCalls.GuestReport;
import dev.mikan.internal.guest.shell.CommandScript;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.NotStartedException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs one command over {@code POST /exec}, which has no stdin and no streaming.
 *
 * <p>It uploads the script and all of stdin, starts the command in the background, polls until it ends, and downloads
 * the output. The start is never repeated; polls and downloads are tried three times. After a timeout or a cancel, the
 * outcome is "lost" unless the bridge confirms the end within {@link #STOP_TIMEOUT}.
 */
final class PolledCommand {
    /** The most input, and the most of each output, that is kept on the guest's disk. */
    private static final long MAX_SPOOLED_BYTES = 256 << 20;

    private static final int MAX_DOWNLOAD_BYTES = 2 << 20;
    /** How long the bridge gets to confirm a stop, of which 2 s can pass between TERM and KILL. */
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(6);

    private final ExecCalls calls;
    private final Invocation invocation;
    private final CompletableFuture<Long> stoppedAt = new CompletableFuture<>();
    private final String bootId;
    private final String endMarker;
    /** Whether the guest may hold files of this run. */
    private boolean spooled;

    private boolean ended;

    /** Something that blocks, and gives up when it is interrupted. */
    private interface BlockingCall<T> extends Callable<T> {
        @Override
        T call() throws IOException;
    }

    PolledCommand(ExecCalls calls, Invocation invocation, String bootId) {
        this.bootId = bootId;
        this.calls = calls;
        this.invocation = invocation;
        this.endMarker = "<" + calls.id() + ">";
    }

    Outcome run() {
        invocation.stop().onRaise(() -> stoppedAt.complete(System.nanoTime()));
        var timer = new CompletableFuture<Boolean>();
        invocation.timeout().ifPresent(limit -> timer.completeOnTimeout(true, limit.toMillis(), TimeUnit.MILLISECONDS));
        var unused = timer.thenRun(() -> invocation.stop().raise(new Outcome.TimedOut()));
        try {
            Optional<GuestReport> started = start();
            return started.isEmpty() ? invocation.stop().reason().orElseThrow() : pollUntilEnd(started.get(), timer);
        } catch (IOException e) {
            spooled = false;
            return new Outcome.Lost("the bridge failed: " + Text.reason(e));
        } finally {
            timer.cancel(false);
            if (spooled) {
                deleteGuestFiles();
            }
        }
    }

    /** Uploads and starts the command. Returns nothing if it was cancelled or timed out before that. */
    private Optional<GuestReport> start() throws IOException {
        byte[] script = ("cd -- " + Command.quote(invocation.cwd())
                        + " 2>/dev/null || { : >\"$MIKAN_RUN/nocwd\"; exit; }; unset MIKAN_RUN\n"
                        + CommandScript.keepingStdin(invocation, calls.id()))
                .getBytes(UTF_8);
        var payload = new ArrayDeque<InputStream>(List.of(new ByteArrayInputStream(script)));
        if (invocation.stdin().isPresent()) {
            // Check for a restart first, because stdin cannot be read a second time.
            if (!await(calls::wake, STOP_TIMEOUT).equals(bootId)) {
                throw restarted();
            }
            payload.add(invocation.stdin().get());
        }
        long size = 0;
        while (true) {
            Optional<byte[]> next = readPart(payload);
            if (next.isEmpty()) {
                return Optional.empty();
            }
            byte[] part = next.get();
            size += part.length;
            if (size - script.length > MAX_SPOOLED_BYTES) {
                throw tooLarge("input");
            }
            if (payload.isEmpty()) {
                // The guest's own timer is a fallback, so it fires after mikan's.
                long seconds =
                        invocation.timeout().map(limit -> limit.toSeconds() + 2).orElse(0L);
                Object[] arguments = {size, script.length, seconds, MAX_SPOOLED_BYTES / 512, MAX_DOWNLOAD_BYTES, bootId
                };
                return Optional.of(send(() -> calls.upload("start", part, arguments), " The command may have run."));
            }
            var unused = send(() -> calls.upload("put", part), "");
        }
    }

    /** Sends a part of the payload. {@code uncertainty} is appended to an error that leaves the result unknown. */
    private GuestReport send(BlockingCall<GuestReport> call, String uncertainty) throws IOException {
        try {
            GuestReport report = await(call, STOP_TIMEOUT);
            if (report.state().equals("restarted")) {
                throw restarted();
            }
            spooled = true;
            return report;
        } catch (NotStartedException e) {
            if (invocation.stdin().isPresent()) {
                // Its input has been read, so it must not be tried again.
                throw new MikanException(Kind.UNAVAILABLE, Text.reason(e), e);
            }
            throw e;
        } catch (MikanException e) {
            throw e.kind() == Kind.UNAVAILABLE ? new MikanException(e.kind(), e.getMessage() + uncertainty, e) : e;
        }
    }

    /** Reads the next part, and removes the streams that it exhausts. Returns nothing once the run is stopped. */
    private Optional<byte[]> readPart(Deque<InputStream> payload) {
        try {
            byte[] part = await(
                    () -> {
                        byte[] bytes = new byte[ExecCalls.MAX_UPLOAD_BYTES];
                        int size = 0;
                        while (size < bytes.length && !payload.isEmpty()) {
                            size += payload.getFirst().readNBytes(bytes, size, bytes.length - size);
                            if (size < bytes.length) {
                                payload.removeFirst();
                            }
                        }
                        return Arrays.copyOf(bytes, size);
                    },
                    Duration.ZERO);
            return stoppedAt.isDone() ? Optional.empty() : Optional.of(part);
        } catch (IOException e) {
            if (stoppedAt.isDone()) {
                return Optional.empty();
            }
            throw new MikanException(
                    Kind.UNAVAILABLE, "Could not read the command's input: " + Text.clause(e) + ". It was not run.", e);
        }
    }

    private Outcome pollUntilEnd(GuestReport first, Future<?> timer) throws IOException {
        long began = System.nanoTime();
        GuestReport report = first;
        while (report.state().equals("running")) {
            // Poll less often as time passes. The pause adds at most an eighth to the command's time.
            long pause = Math.clamp((System.nanoTime() - began) / 8, 20_000_000, 1_000_000_000);
            var unused = stoppedAt
                    .copy()
                    .completeOnTimeout(0L, pause, TimeUnit.NANOSECONDS)
                    .join();
            String verb = stoppedAt.isDone() ? "stop" : "ask";
            report = withRetries(() -> calls.call(verb, MAX_DOWNLOAD_BYTES));
        }
        timer.cancel(false);
        ended = true;
        return switch (report.state()) {
            case "nocwd" -> throw invocation.missingDirectory();
            case "full" -> throw tooLarge("output");
            case "gone" -> new Outcome.Lost("the sandbox was restarted, or the command's supervisor was killed");
            case "abandoned" -> deliver(report, new Outcome.Lost("the bridge was out of reach for two minutes"));
            case "late" -> deliver(report, new Outcome.TimedOut());
            case "stopped" -> deliver(report, invocation.stop().reason().orElseGet(Outcome.Cancelled::new));
            default -> {
                if (!report.state().equals("exited") || !report.detail().matches("\\d{1,3}")) {
                    throw new IOException("its answer is malformed");
                }
                yield deliver(report, new Outcome.Exited(Integer.parseInt(report.detail())));
            }
        };
    }

    private Outcome deliver(GuestReport report, Outcome outcome) throws IOException {
        if (report.streams().size() < 2) {
            throw new IOException("its answer is cut short");
        }
        boolean whole = deliver(Output.STDOUT, "out", report.streams().get(0))
                && deliver(Output.STDERR, "err", report.streams().get(1));
        spooled = report.streams().stream().anyMatch(bytes -> bytes.length == MAX_DOWNLOAD_BYTES);
        return whole ? outcome : new Outcome.Cancelled();
    }

    /** Writes a stream to the caller, up to its end marker. Returns false if the caller cancelled meanwhile. */
    private boolean deliver(Output stream, String file, byte[] first) throws IOException {
        byte[] part = first;
        for (long offset = 0; offset <= MAX_SPOOLED_BYTES; ) {
            int end = new String(part, ISO_8859_1).indexOf(endMarker);
            if (end < 0 && part.length != MAX_DOWNLOAD_BYTES) {
                break;
            }
            // Parts overlap, so that the end marker is never split between two.
            int length = end >= 0 ? end : part.length - endMarker.length();
            if (length > 0) {
                invocation.output().accept(stream, part, 0, length);
            }
            if (end >= 0) {
                return true;
            }
            if (invocation.stop().reason().equals(Optional.of(new Outcome.Cancelled()))) {
                return false;
            }
            offset += length;
            long from = offset;
            part = withRetries(() -> calls.call("read", file, from, MAX_DOWNLOAD_BYTES)).streams().stream()
                    .findFirst()
                    .orElse(new byte[0]);
        }
        throw new IOException("the command's output is cut short");
    }

    /** Makes an idempotent call, with retries. The command has started, so a final failure means that it is lost. */
    private GuestReport withRetries(BlockingCall<GuestReport> call) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return await(call, STOP_TIMEOUT);
            } catch (IOException | MikanException e) {
                if (attempt == 3 || (stoppedAt.isDone() && nanosLeft(STOP_TIMEOUT) <= 0)) {
                    throw new IOException(Text.reason(e), e);
                }
                LockSupport.parkNanos(Duration.ofMillis(300L * attempt).toNanos());
            }
        }
    }

    private void deleteGuestFiles() {
        try {
            stoppedAt.complete(System.nanoTime());
            ended = true;
            var unused = await(() -> calls.call("drop"), STOP_TIMEOUT);
        } catch (IOException | MikanException e) {
            System.getLogger(PolledCommand.class.getName())
                    .log(System.Logger.Level.DEBUG, "Left files in a sandbox's /tmp", e);
        }
    }

    /** What is left of the timeout since the stop. Once the command has ended, each call gets the full timeout. */
    private long nanosLeft(Duration timeout) {
        return timeout.toNanos() - (ended ? 0 : System.nanoTime() - stoppedAt.join());
    }

    /** Waits for a step. After the run is stopped it waits only for {@code timeout}, in case the bridge has stalled. */
    private <T> T await(BlockingCall<T> step, Duration timeout) throws IOException {
        var result = new CompletableFuture<T>();
        Thread worker = Thread.startVirtualThread(() -> {
            try {
                result.complete(step.call());
            } catch (IOException | RuntimeException e) {
                result.completeExceptionally(e);
            }
        });
        try {
            var unused = CompletableFuture.anyOf(result, stoppedAt).get();
            return result.isDone() ? result.get() : result.get(nanosLeft(timeout), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof RuntimeException failure) {
                throw failure;
            }
            throw (IOException) requireNonNull(e.getCause());
        } catch (TimeoutException | InterruptedException e) {
            worker.interrupt();
            throw new IOException(
                    "it did not confirm within " + timeout.toSeconds() + " s that the command was ended", e);
        }
    }

    private static NotStartedException restarted() {
        return new NotStartedException("The sandbox was restarted before the command began. Try again.", null);
    }

    private static MikanException tooLarge(String what) {
        return new MikanException(
                Kind.TOO_LARGE,
                "The command's " + what
                        + " is over the limit of 256 MiB, or of the room in the sandbox's /tmp, for a bridge"
                        + " without streaming. Deploy examples/cloudflare-sandbox-bridge to lift it.");
    }
}
