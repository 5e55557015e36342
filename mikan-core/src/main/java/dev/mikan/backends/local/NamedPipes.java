package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * A shell's three streams. They are named pipes in a directory that the sandbox sees read-only, so no command can put
 * a link where the host is about to open one.
 */
final class NamedPipes {
    private static final ExecutorService WRITERS = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("mikan-local-writer").factory());

    interface Step {
        void run() throws IOException;
    }

    private NamedPipes() {}

    /** Makes {@code NAME.in}, {@code NAME.out} and {@code NAME.err}. {@code launch} returns once a shell has them open. */
    static ShellConnector.Channel connect(Path directory, String name, ShellConnector.Receiver receiver, Step launch)
            throws IOException {
        File in = directory.resolve(name + ".in").toFile();
        File out = directory.resolve(name + ".out").toFile();
        File err = directory.resolve(name + ".err").toFile();
        try {
            if (!err.exists()) {
                make(directory, name);
            }
            // While a pipe is open for both reading and writing, no other open of it blocks, on either side.
            try (var heldIn = new RandomAccessFile(in, "rw");
                    var heldOut = new RandomAccessFile(out, "rw");
                    var heldErr = new RandomAccessFile(err, "rw")) {
                launch.run();
                return ProcessChannel.over(new Stdin(in), new FileInputStream(out), new FileInputStream(err), receiver);
            }
        } finally {
            for (File pipe : List.of(in, out, err)) {
                Files.deleteIfExists(pipe.toPath());
            }
        }
    }

    /** Makes a shell's pipes. {@link #connect} does so itself, unless this was done ahead. */
    static void make(Path directory, String name) throws IOException {
        Process mkfifo = new ProcessBuilder(
                        Bubblewrap.tool("mkfifo"), "-m", "600", name + ".in", name + ".out", name + ".err")
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();
        mkfifo.getOutputStream().close();
        try (InputStream output = mkfifo.getInputStream()) {
            if (mkfifo.onExit().join().exitValue() != 0) {
                throw new IOException(new String(output.readAllBytes(), UTF_8));
            }
        }
    }

    /** Runs on a platform thread. A write to a full pipe would hold a virtual thread's carrier, which all share. */
    static CompletableFuture<Void> offCarrier(Step step) {
        var done = new CompletableFuture<Void>();
        WRITERS.execute(() -> {
            try {
                step.run();
                done.complete(null);
            } catch (Throwable e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    private static final class Stdin extends FilterOutputStream {
        Stdin(File pipe) throws IOException {
            super(new FileOutputStream(pipe));
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            if (!Thread.currentThread().isVirtual()) {
                out.write(bytes, offset, length);
                return;
            }
            try {
                offCarrier(() -> out.write(bytes, offset, length)).join();
            } catch (CompletionException e) {
                throw new IOException(Text.reason(requireNonNull(e.getCause())), e);
            }
        }
    }
}
