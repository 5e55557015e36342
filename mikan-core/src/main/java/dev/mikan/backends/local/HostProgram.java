package dev.mikan.backends.local;

import dev.mikan.Command;
import dev.mikan.Output;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** A process on the host that begins as a shell of the {@link HostLauncher}. Its id is known before it becomes a program. */
final class HostProgram {
    private static final long ANSWER_SECONDS = 30;
    private static final long END_SECONDS = 5;

    /** The one in which Java passes paths to the system. */
    private static final Charset PATHS = Charset.forName(System.getProperty("native.encoding"));

    private final ShellConnector.Channel channel;
    private final ProcessHandle process;
    private final CompletableFuture<Boolean> ended;

    private HostProgram(ShellConnector.Channel channel, ProcessHandle process, CompletableFuture<Boolean> ended) {
        this.channel = channel;
        this.process = process;
        this.ended = ended;
    }

    static HostProgram open(HostLauncher launcher, ShellConnector.Receiver receiver) throws IOException {
        var firstLine = new CompletableFuture<String>();
        var ended = new CompletableFuture<Boolean>();
        ShellConnector.Channel channel = launcher.open(new ShellConnector.Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                // The shell says nothing else before it is told what to run.
                if (firstLine.isDone()) {
                    receiver.onBytes(stream, bytes, offset, length);
                } else {
                    firstLine.complete(new String(bytes, offset, length, PATHS).strip());
                }
            }

            @Override
            public void onClosed(String reason) {
                firstLine.complete(reason);
                ended.complete(true);
                receiver.onClosed(reason);
            }
        });
        try {
            send(channel, "echo $$");
            String said = await(firstLine);
            if (!said.matches("\\d{1,10}")) {
                throw new IOException(said);
            }
            return new HostProgram(
                    channel, ProcessHandle.of(Long.parseLong(said)).orElseThrow(Jail::gone), ended);
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    /** Runs {@code setup}, which is a script that ends with a semicolon, and then becomes the program. */
    void become(String setup, List<String> words) throws IOException {
        send(channel, setup + " exec " + words.stream().map(Command::quote).collect(Collectors.joining(" ")));
    }

    private static void send(ShellConnector.Channel channel, String line) throws IOException {
        byte[] bytes = (line + "\n").getBytes(PATHS);
        channel.write(bytes, 0, bytes.length);
    }

    ShellConnector.Channel channel() {
        return channel;
    }

    ProcessHandle process() {
        return process;
    }

    /** Completes when its output has ended. */
    CompletableFuture<Boolean> ended() {
        return ended;
    }

    /** Returns when it has gone. */
    void kill() {
        process.destroyForcibly();
        var unused = awaitEnd(ended);
        channel.close();
    }

    /** Waits a few seconds at most, and returns whether the end came. */
    static boolean awaitEnd(CompletableFuture<?> end) {
        return end.thenApply(unused -> true)
                .completeOnTimeout(false, END_SECONDS, TimeUnit.SECONDS)
                .join();
    }

    static <T> T await(CompletableFuture<T> answer) throws IOException {
        try {
            return answer.orTimeout(ANSWER_SECONDS, TimeUnit.SECONDS).join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException known
                    ? known
                    : new IOException("the sandbox did not answer within " + ANSWER_SECONDS + " s", e);
        }
    }
}
