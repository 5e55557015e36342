package dev.mikan.internal.guest.shell;

import dev.mikan.Output;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicInteger;

/** A shell on this machine, reached through pipes. */
public final class ProcessChannel implements ShellConnector.Channel {
    private static final int BUFFER_BYTES = 64 << 10;
    private static final long READER_STACK_BYTES = 256 << 10;

    private final OutputStream stdin;

    private ProcessChannel(OutputStream stdin) {
        this.stdin = stdin;
    }

    /** Starts the process, whose three streams must be pipes, and passes its output to the receiver. */
    public static ShellConnector.Channel start(ProcessBuilder builder, ShellConnector.Receiver receiver)
            throws IOException {
        Process process = builder.start();
        return over(process.getOutputStream(), process.getInputStream(), process.getErrorStream(), receiver);
    }

    /** Connects to a shell that already runs at the other end of these pipes. */
    public static ShellConnector.Channel over(
            OutputStream stdin, InputStream stdout, InputStream stderr, ShellConnector.Receiver receiver) {
        var open = new AtomicInteger(2);
        Runnable finished = () -> {
            if (open.decrementAndGet() == 0) {
                receiver.onClosed("the sandbox's shell ended");
            }
        };
        read(stdout, Output.STDOUT, receiver, finished);
        read(stderr, Output.STDERR, receiver, finished);
        return new ProcessChannel(stdin);
    }

    /** On a platform thread, because a read from a pipe would hold a virtual thread's carrier. */
    private static void read(InputStream pipe, Output stream, ShellConnector.Receiver receiver, Runnable finished) {
        Thread.ofPlatform()
                .daemon()
                .name("mikan-shell")
                .stackSize(READER_STACK_BYTES)
                .start(() -> {
                    try (pipe) {
                        var buffer = new byte[BUFFER_BYTES];
                        for (int count = pipe.read(buffer); count >= 0; count = pipe.read(buffer)) {
                            receiver.onBytes(stream, buffer, 0, count);
                        }
                    } catch (IOException e) {
                        receiver.onClosed("the pipe from the sandbox broke: " + Text.reason(e));
                    } catch (RuntimeException | Error e) {
                        receiver.onClosed("mikan could not read from the sandbox: " + Text.line(e.toString()));
                    } finally {
                        finished.run();
                    }
                });
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        stdin.write(bytes, offset, length);
        stdin.flush();
    }

    @Override
    public void close() {
        // Closing waits for a write in progress.
        Thread.startVirtualThread(() -> {
            try {
                stdin.close();
            } catch (IOException e) {
                // The shell has gone already, which is what closing is for.
            }
        });
    }
}
