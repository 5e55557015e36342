package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.guest.DefaultSignals;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Starts the shells on the host that become bubblewrap or a relay.
 *
 * <p>A child of the JVM costs it a thread, and so does each of the child's pipes. So the JVM has one child, the helper's
 * launcher, and reaches that one's children through sockets. The launcher ends with mikan, and bubblewrap with the launcher.
 * If it is killed, its sandboxes end, and the next start brings a new one.
 *
 * <p>Where the helper cannot run, the shells are the JVM's own children.
 */
final class HostLauncher implements ShellConnector, AutoCloseable {
    /** Bubblewrap dies with the thread that started it, so without the helper one thread for life starts them all. */
    private static final ExecutorService PARENT = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().daemon().name("mikan-local").factory());

    private record Running(Process process, SocketShells shells) {}

    private final Path stateDirectory;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Running running;

    HostLauncher(Path stateDirectory) {
        this.stateDirectory = stateDirectory;
    }

    /** The helper on the host, if it can run. Its shells then start in the state directory. */
    Optional<Path> helper() {
        return InstalledHelper.install(stateDirectory);
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        Optional<Path> helper = helper();
        if (helper.isEmpty()) {
            return openChild(receiver);
        }
        Running launcher = launcher(helper.get());
        try {
            return launcher.shells().open(receiver);
        } catch (IOException e) {
            // It may have been killed a moment ago.
            if (!HostProgram.awaitEnd(launcher.process().onExit())) {
                throw e;
            }
            return launcher(helper.get()).shells().open(receiver);
        }
    }

    /** A path in the state directory, in a form that is short enough for a socket's address. */
    Path shortPath(Path relative) throws IOException {
        return Path.of("/proc/"
                        + launcher(helper().orElseThrow(Jail::gone)).process().pid() + "/cwd")
                .resolve(relative);
    }

    private Running launcher(Path helper) throws IOException {
        lock.lock();
        try {
            if (running == null || !running.process().isAlive()) {
                running = start(helper);
            }
            return running;
        } finally {
            lock.unlock();
        }
    }

    private Running start(Path helper) throws IOException {
        Process process =
                HelperProgram.start(new ProcessBuilder(helper.toString(), "launch", PrivateFiles.temporaryName())
                        .directory(stateDirectory.toFile())
                        .redirectErrorStream(true));
        try (var output = process.inputReader(UTF_8)) {
            String said = output.readLine();
            if (!"ready".equals(said)) {
                process.destroyForcibly();
                throw new IOException("mikan's helper did not start: " + said);
            }
        }
        return new Running(process, new SocketShells(Path.of("/proc/" + process.pid() + "/fd/4")));
    }

    private static Channel openChild(Receiver receiver) throws IOException {
        var builder = new ProcessBuilder(DefaultSignals.before(List.of("/bin/sh"))).directory(new File("/"));
        builder.environment().clear();
        var started = new CompletableFuture<Channel>();
        PARENT.execute(() -> {
            try {
                started.complete(ProcessChannel.start(builder, receiver));
            } catch (Throwable e) {
                started.completeExceptionally(e);
            }
        });
        try {
            return started.join();
        } catch (CompletionException e) {
            throw new IOException(Text.reason(e), e);
        }
    }

    /** Ends the launcher. The sandboxes have been stopped. */
    @Override
    public void close() {
        lock.lock();
        try {
            if (running != null) {
                var unused =
                        HostProgram.awaitEnd(running.process().destroyForcibly().onExit());
            }
        } finally {
            lock.unlock();
        }
    }
}
