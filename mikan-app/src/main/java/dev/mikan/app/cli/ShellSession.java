package dev.mikan.app.cli;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Joins the user's terminal to a terminal in the sandbox.
 *
 * <p>One thread shows the output, and one reads the keys. A third sends the keys that might have to wait, so that the
 * {@link QuitKeys} are seen while the sandbox takes no input. The session ends at the first of these: the program's last
 * output, the quit keys, a signal, a hang-up, the timeout, or a failure. The user then gets their terminal back first,
 * because closing the other one may have to wait for a stuck sandbox.
 */
final class ShellSession {
    private static final int READ_BYTES = 4096;
    private static final int MAX_UNSENT_READS = 1024;

    /**
     * A terminal takes more than this without making the writer wait, even if its program reads nothing. So the thread
     * that reads the keys sends this much itself, which makes their echo faster. Few sessions type more.
     */
    private static final int MAX_DIRECT_BYTES = 32 * 1024;

    /** Input with no pause of this length is taken to be one paste. */
    private static final Duration PASTE_GAP = Duration.ofMillis(200);

    private final Terminal.Attachment attachment;
    private final Terminal program;
    private final BlockingQueue<byte[]> unsent = new ArrayBlockingQueue<>(MAX_UNSENT_READS);
    private final CompletableFuture<Outcome> end = new CompletableFuture<>();

    private interface Task {
        void run() throws IOException, InterruptedException;
    }

    ShellSession(Terminal.Attachment attachment) {
        this.attachment = attachment;
        this.program = attachment.terminal();
    }

    /** Runs the session to its end, closes the sandbox's terminal, and returns mikan's exit code. */
    int run(@Nullable Duration timeout) throws IOException {
        try (program) {
            Shutdown.onSignal(() -> {
                cancel();
                return true;
            });
            if (timeout != null) {
                var unused = end.completeOnTimeout(new Outcome.TimedOut(), timeout.toMillis(), MILLISECONDS);
            }
            UserTerminal user = UserTerminal.enterRawMode();
            Outcome outcome;
            try (user) {
                start("output", () -> showOutput(user));
                start("keys", () -> readKeys(user));
                start("input", this::sendUnsent);
                UserTerminal.onResize(this::followSize);
                // The window may have changed while the sandbox started.
                start("size", this::followSize);
                outcome = awaitEnd();
            }
            if (!(outcome instanceof Outcome.Exited)) {
                user.finishLine();
            }
            return ExitCodes.report(outcome);
        }
    }

    private void cancel() {
        end.complete(new Outcome.Cancelled());
    }

    private Outcome awaitEnd() throws IOException {
        try {
            return end.join();
        } catch (CompletionException e) {
            switch (e.getCause()) {
                case IOException failure -> throw failure;
                case RuntimeException failure -> throw failure;
                case null, default -> throw e;
            }
        }
    }

    private void start(String name, Task task) {
        Thread.ofPlatform().daemon().name("mikan-shell-" + name).start(() -> {
            try {
                task.run();
            } catch (IOException | InterruptedException | RuntimeException | Error e) {
                end.completeExceptionally(e);
            }
        });
    }

    private void showOutput(UserTerminal user) throws IOException {
        InputStream output = attachment.output();
        var buffer = new byte[32 * 1024];
        for (int length = output.read(buffer); length >= 0; length = output.read(buffer)) {
            user.write(buffer, length);
        }
        end.complete(program.outcome().orElseGet(Outcome.Cancelled::new));
    }

    private void readKeys(UserTerminal user) throws InterruptedException {
        var quitKeys = new QuitKeys();
        var buffer = new byte[READ_BYTES];
        long typed = 0;
        for (int length = user.read(buffer); length >= 0 && !end.isDone(); length = user.read(buffer)) {
            byte[] keys = Arrays.copyOf(buffer, length);
            if (quitKeys.areCompletedBy(keys, System.nanoTime())) {
                break;
            }
            typed += length;
            if (typed <= MAX_DIRECT_BYTES) {
                send(keys);
            } else {
                unsent.put(keys);
            }
        }
        cancel();
    }

    private void sendUnsent() throws InterruptedException {
        while (!end.isDone()) {
            send(unsent.take());
        }
    }

    private void send(byte[] keys) throws InterruptedException {
        try {
            program.write(keys);
        } catch (MikanException e) {
            switch (e.kind()) {
                case BUSY -> dropUnsent();
                // The program has ended. The session ends when the rest of its output has been shown.
                case CONFLICT -> unsent.clear();
                default -> throw e;
            }
        }
    }

    /** Drops all the rest of a paste, because its end without its middle could be a different command. */
    private void dropUnsent() throws InterruptedException {
        Streams.say("The program has stopped reading, so the rest of your input was dropped. " + QuitKeys.HELP);
        byte[] dropped;
        do {
            dropped = unsent.poll(PASTE_GAP.toMillis(), MILLISECONDS);
        } while (dropped != null);
    }

    /** Synchronized, so that an older size never overtakes a newer one. */
    private synchronized void followSize() {
        try {
            var size = UserTerminal.size();
            if (!size.equals(program.size())) {
                program.resize(size);
            }
        } catch (IOException | MikanException ending) {
            // One of the two terminals has gone, and the thread that reads it ends the session.
        }
    }
}
