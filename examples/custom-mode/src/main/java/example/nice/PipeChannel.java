package example.nice;

import dev.mikan.Output;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Carries bytes to and from a shell that is a child process. */
record PipeChannel(OutputStream stdin) implements ShellConnector.Channel {
    private static final Executor THREADS = Executors.newThreadPerTaskExecutor(
            Thread.ofPlatform().daemon().name("nice-shell").factory());

    static PipeChannel connect(Process shell, ShellConnector.Receiver receiver) {
        var unused = CompletableFuture.allOf(
                        CompletableFuture.runAsync(
                                () -> copy(shell.getInputStream(), Output.STDOUT, receiver), THREADS),
                        CompletableFuture.runAsync(
                                () -> copy(shell.getErrorStream(), Output.STDERR, receiver), THREADS))
                .whenComplete((done, failure) -> receiver.onClosed("the shell ended"));
        return new PipeChannel(shell.getOutputStream());
    }

    private static void copy(InputStream pipe, Output stream, ShellConnector.Receiver receiver) {
        try (pipe) {
            var buffer = new byte[64 << 10];
            for (int count = pipe.read(buffer); count >= 0; count = pipe.read(buffer)) {
                receiver.onBytes(stream, buffer, 0, count);
            }
        } catch (IOException e) {
            receiver.onClosed("the pipe from the shell broke");
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        stdin.write(bytes, offset, length);
        stdin.flush();
    }

    /** Uses another thread, because this method must not block and closing waits for a write in progress. */
    @Override
    public void close() {
        THREADS.execute(() -> {
            try {
                stdin.close();
            } catch (IOException e) {
                // The shell has already ended.
            }
        });
    }
}
