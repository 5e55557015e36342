package dev.mikan.internal.guest.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Turns a guest's {@code sh} into the helper. The program is small, so it is sent each time, and it deletes its own file
 * when it starts. That needs no mount, works in a sandbox that already runs, and leaves no copy that could be stale.
 */
public final class HelperLauncher implements ShellConnector.Receiver {
    /** Begins the line with which a script becomes the helper. The subcommand follows. */
    public static final String EXEC = "exec \"$mikan_helper\" --once ";

    private static final GuestScript RECEIVE = GuestScript.load(HelperLauncher.class, "receive-helper.sh");
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_LINE_BYTES = 500;

    private final String mark = "mikan-" + Hex.random(8);
    private final ShellConnector.Receiver helper;
    private final CompletableFuture<String> firstAnswer = new CompletableFuture<>();
    private final CompletableFuture<String> secondAnswer = new CompletableFuture<>();
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    private HelperLauncher(ShellConnector.Receiver helper) {
        this.helper = helper;
    }

    /**
     * Returns when the guest has the helper. From then on, its streams go to {@code receiver}.
     *
     * @param name the name of its process
     * @param feature what needs it, to begin an error's sentence, such as "A terminal"
     * @param script runs once the helper is there, and ends with {@link #EXEC}. It may hold secrets.
     * @throws IOException if the sandbox is not there now
     * @throws MikanException if the helper cannot run there
     */
    public static ShellConnector.Channel launch(
            ShellConnector connector, String name, String feature, String script, ShellConnector.Receiver receiver)
            throws IOException {
        var launcher = new HelperLauncher(receiver);
        ShellConnector.Channel channel = connector.open(launcher);
        try {
            // In braces, so that the shell has read all of it before the program follows.
            String whole = "{ mikan_mark=" + launcher.mark + " mikan_helper=\n" + RECEIVE.text()
                    + "mikan_receive_helper " + name + " " + HelperBinaries.read("x86_64").length + " "
                    + HelperBinaries.read("aarch64").length + "\necho \"$mikan_mark start\"\n" + script + "\nexit; }\n";
            String answer = launcher.ask(channel, whole.getBytes(UTF_8), launcher.firstAnswer);
            if (answer.equals("send x86_64") || answer.equals("send aarch64")) {
                answer = launcher.ask(channel, HelperBinaries.read(answer.substring(5)), launcher.secondAnswer);
            }
            if (!answer.equals("start") || !launcher.secondAnswer.isDone()) {
                throw cannotRun(feature, answer);
            }
            return channel;
        } catch (IOException | RuntimeException e) {
            channel.close();
            throw e;
        }
    }

    private static MikanException cannotRun(String feature, String answer) {
        String cause = answer.startsWith("system ")
                ? "it is built for Linux on x86-64 and aarch64, and this is " + Text.clause(answer.substring(7))
                        + ". Use a sandbox of one of those"
                : answer.equals("noplace")
                        ? "there is no place to execute it. Give the sandbox a /tmp or a $HOME that is writable, has"
                                + " room and is not mounted noexec"
                        : "the sandbox's system did not execute it. Check its security policy and its process limit";
        return new MikanException(
                Kind.UNSUPPORTED,
                feature + " needs mikan's helper, which cannot run in this sandbox: " + cause
                        + ". Plain commands do not need it.");
    }

    private String ask(ShellConnector.Channel channel, byte[] bytes, CompletableFuture<String> answer)
            throws IOException {
        var written = new CompletableFuture<Boolean>();
        // On a platform thread, because a write to a guest that does not read would hold a virtual thread's carrier.
        Thread.ofPlatform().daemon().name("mikan-helper").start(() -> {
            try {
                channel.write(bytes, 0, bytes.length);
            } catch (IOException | RuntimeException e) {
                answer.completeExceptionally(e);
            } finally {
                written.complete(true);
            }
        });
        try {
            // The answer can come before the write has returned, and writes must not overlap.
            return answer.thenCompose(text -> written.thenApply(done -> text))
                    .get(TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException(Text.reason(e.getCause() == null ? e : e.getCause()), e);
        } catch (TimeoutException e) {
            throw new IOException("its shell did not answer within " + TIMEOUT.toSeconds() + " s", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while the helper started");
        }
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        int at = offset;
        int end = offset + length;
        while (stream == Output.STDOUT && at < end && !secondAnswer.isDone()) {
            String answer = take(bytes[at++]);
            if (answer != null && !firstAnswer.complete(answer)) {
                secondAnswer.complete(answer);
            }
        }
        if (at < end) {
            helper.onBytes(stream, bytes, at, end - at);
        }
    }

    /** Gives the answer that this byte ends, if any. Other lines, as a login's greeting, are skipped. */
    private @Nullable String take(byte next) {
        if (next != '\n') {
            if (line.size() < MAX_LINE_BYTES) {
                line.write(next);
            }
            return null;
        }
        String text = line.toString(UTF_8);
        line.reset();
        int start = text.indexOf(mark + " ");
        return start < 0 ? null : text.substring(start + mark.length() + 1);
    }

    @Override
    public boolean isInteractive() {
        return helper.isInteractive();
    }

    @Override
    public void onClosed(String reason) {
        firstAnswer.completeExceptionally(new IOException(reason));
        secondAnswer.completeExceptionally(new IOException(reason));
        helper.onClosed(reason);
    }
}
