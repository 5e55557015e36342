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
import java.util.concurrent.atomic.AtomicLong;

/**
 * Opens shells in a sandbox where the helper cannot run. A shell's three streams are named pipes, in a directory that the
 * sandbox sees read-only, so no command can put a link where the host is about to open one.
 */
final class NamedPipes implements ShellConnector {
    private static final ExecutorService WRITERS = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("mikan-local-writer").factory());

    /** launcher.sh did not start the shell. */
    static final class NoAnswerException extends IOException {
        private static final long serialVersionUID = 1;

        NoAnswerException(IOException cause) {
            super(cause.getMessage(), cause);
        }
    }

    private interface Step {
        void run() throws IOException;
    }

    private final Path directory;
    private final Channel requests;
    private final LauncherOutput answers;
    private final AtomicLong shells = new AtomicLong();

    NamedPipes(Path directory, Channel requests, LauncherOutput answers) {
        this.directory = directory;
        this.requests = requests;
        this.answers = answers;
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        String name = String.valueOf(shells.incrementAndGet());
        File in = directory.resolve(name + ".in").toFile();
        File out = directory.resolve(name + ".out").toFile();
        File err = directory.resolve(name + ".err").toFile();
        try {
            makePipes(name);
            // While a pipe is open for both reading and writing, no other open of it blocks, on either side.
            try (var heldIn = new RandomAccessFile(in, "rw");
                    var heldOut = new RandomAccessFile(out, "rw");
                    var heldErr = new RandomAccessFile(err, "rw")) {
                launch(name);
                return ProcessChannel.over(new Stdin(in), new FileInputStream(out), new FileInputStream(err), receiver);
            }
        } finally {
            for (File pipe : List.of(in, out, err)) {
                Files.deleteIfExists(pipe.toPath());
            }
        }
    }

    /** Returns once a shell has the pipes open. */
    private void launch(String name) throws NoAnswerException {
        CompletableFuture<Void> opened = answers.expect("opened " + name);
        byte[] line = (name + "\n").getBytes(UTF_8);
        try {
            // On another thread, because a command could have filled this pipe.
            HostProgram.await(offCarrier(() -> requests.write(line, 0, line.length)));
            HostProgram.await(opened);
        } catch (IOException e) {
            opened.cancel(false);
            throw new NoAnswerException(e);
        }
    }

    private void makePipes(String name) throws IOException {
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
    private static CompletableFuture<Void> offCarrier(Step step) {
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
