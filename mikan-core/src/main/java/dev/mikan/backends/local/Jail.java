package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** One running sandbox: a bubblewrap process, and the launcher inside it that starts shells. */
final class Jail {
    private static final GuestScript LAUNCHER = GuestScript.load(Jail.class, "launcher.sh");
    private static final Optional<byte[]> SYSCALL_FILTER = SyscallFilter.forProcessor(HelperProgram.PROCESSOR);
    private static final long TIMEOUT_SECONDS = 30;
    private static final int MAX_LINE_BYTES = 1000;
    private static final int MAX_LINES = 100;

    private final Path runtime;
    private final List<JailMount> own;
    private final List<String> identities;
    private final CompletableFuture<Process> process = new CompletableFuture<>();
    private final CompletableFuture<List<String>> ready = new CompletableFuture<>();
    private final Map<String, CompletableFuture<Void>> opening = new ConcurrentHashMap<>();
    private final Set<Process> companions = ConcurrentHashMap.newKeySet();
    private final AtomicLong shells = new AtomicLong();
    private volatile boolean ended;

    private Jail(Path runtime, List<JailMount> own) {
        this.runtime = runtime;
        this.own = own;
        this.identities = identities(own);
    }

    /**
     * Starts a sandbox, and waits until shells can be opened.
     *
     * @param runtime what the spec mounts at {@link JailSpec#RUNTIME}
     * @param confine is given the id of the first process, before that has started any other
     */
    static Jail start(Bubblewrap bubblewrap, JailSpec jailSpec, Path runtime, LongConsumer confine) {
        List<JailMount> own = jailSpec.mounts().stream()
                .filter(mount -> mount.kind() == JailMount.Kind.OWN)
                .toList();
        var guestCommand = new ArrayList<>(List.of("sh", "-c", LAUNCHER.text(), "launcher", JailSpec.RUNTIME));
        own.forEach(mount -> guestCommand.add(mount.target()));
        ProcessBuilder command = bubblewrap.gatedCommand(jailSpec, writeSyscallFilter(runtime), guestCommand);

        var jail = new Jail(runtime, own);
        // Bubblewrap dies with the thread that started it, so the sandbox gets a thread for life.
        Thread.ofPlatform().daemon().name("mikan-local").stackSize(256 << 10).start(() -> jail.live(command));
        try {
            confine.accept(await(jail.process).pid());
            jail.ask("");
            // The first shell's, while bubblewrap is at work.
            NamedPipes.make(runtime, "1");
            // A conversation that sees the whole workspace could have swapped a directory for a link meanwhile.
            if (!await(jail.ready).containsAll(jail.identities)) {
                throw new MikanException(
                        Kind.CONFLICT, "A part of the workspace was replaced while the sandbox started. Try again.");
            }
            return jail;
        } catch (IOException | MikanException e) {
            jail.stop();
            throw e instanceof MikanException known ? known : Bubblewrap.failure(Text.reason(e));
        }
    }

    private static Optional<Path> writeSyscallFilter(Path runtime) {
        Path file = runtime.resolve("syscall-filter");
        try {
            return SYSCALL_FILTER.isPresent() ? Optional.of(Files.write(file, SYSCALL_FILTER.get())) : Optional.empty();
        } catch (IOException e) {
            throw PrivateFiles.failure("write", file, e);
        }
    }

    /** Whether the host now has other files at the paths that were mounted. */
    boolean mountsAreStale() {
        return !identities(own).equals(identities);
    }

    /** As the launcher reports them. */
    private static List<String> identities(List<JailMount> mounts) {
        return mounts.stream()
                .map(mount -> "mounted " + identity(mount.source()))
                .toList();
    }

    private static String identity(Path path) {
        try {
            Map<String, Object> file = Files.readAttributes(path, "unix:dev,ino", NOFOLLOW_LINKS);
            return Long.toUnsignedString((Long) requireNonNull(file.get("dev"))) + ":"
                    + Long.toUnsignedString((Long) requireNonNull(file.get("ino")));
        } catch (IOException e) {
            return "nothing";
        }
    }

    private void live(ProcessBuilder command) {
        var said = new ArrayList<String>();
        try {
            process.complete(command.start());
            try (InputStream output = process.join().getInputStream()) {
                for (String line = readLine(output); line != null; line = readLine(output)) {
                    if (ready.isDone()) {
                        Optional.ofNullable(opening.get(line)).ifPresent(waiter -> waiter.complete(null));
                    } else if (line.equals("ready")) {
                        ready.complete(List.copyOf(said));
                    } else if (said.size() < MAX_LINES) {
                        said.add(line);
                    }
                }
            }
        } catch (IOException e) {
            said.add(Text.reason(e));
            process.completeExceptionally(e);
        } finally {
            end();
            ready.completeExceptionally(new IOException(String.join(" ", said)));
            opening.values().forEach(waiter -> waiter.completeExceptionally(gone()));
        }
    }

    /** Commands can write to the launcher's output, so a line is bounded. */
    private static @Nullable String readLine(InputStream in) throws IOException {
        var line = new ByteArrayOutputStream();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                return line.size() == 0 ? null : line.toString(UTF_8);
            }
            if (line.size() < MAX_LINE_BYTES) {
                line.write(next);
            }
        }
        return line.toString(UTF_8);
    }

    boolean running() {
        return !ended && process.join().isAlive();
    }

    /** The id of the bubblewrap process outside the sandbox. */
    long pid() {
        return process.join().pid();
    }

    /** The processes inside the sandbox. */
    List<ProcessHandle> processes() {
        return process.join().descendants().toList();
    }

    ShellConnector.Channel openShell(ShellConnector.Receiver receiver) throws IOException {
        String name = String.valueOf(shells.incrementAndGet());
        var opened = new CompletableFuture<Void>();
        opening.put("opened " + name, opened);
        try {
            if (!running()) {
                throw gone();
            }
            return NamedPipes.connect(runtime, name, receiver, () -> {
                try {
                    ask(name);
                    await(opened);
                } catch (IOException e) {
                    // Without its launcher the sandbox is of no use, and the next command should get a new one.
                    stop();
                    throw e;
                }
            });
        } finally {
            opening.remove("opened " + name);
        }
    }

    private void ask(String name) throws IOException {
        OutputStream requests = process.join().getOutputStream();
        // On another thread, because a command could have filled this pipe.
        await(NamedPipes.offCarrier(() -> {
            requests.write((name + "\n").getBytes(UTF_8));
            requests.flush();
        }));
    }

    /** Ends every process of the sandbox, and waits until they are gone. */
    void stop() {
        Process outer = process.exceptionally(failure -> null).join();
        if (outer != null) {
            // Its child is the sandbox's init. The kernel reports that one's end only after the end of all the rest.
            List<ProcessHandle> children = outer.children().toList();
            children.forEach(ProcessHandle::destroyForcibly);
            if (children.isEmpty()) {
                outer.toHandle().destroyForcibly();
            }
            outer.onExit().completeOnTimeout(outer, 5, TimeUnit.SECONDS).join();
            outer.toHandle().destroyForcibly();
        }
        end();
    }

    /** Makes a process outside the sandbox end when the sandbox does. */
    void endAlong(Process companion) {
        companions.add(companion);
        var unused = companion.onExit().thenRun(() -> companions.remove(companion));
        if (ended) {
            end();
        }
    }

    private void end() {
        ended = true;
        for (Process companion : companions) {
            companion.toHandle().destroyForcibly();
            companion.onExit().completeOnTimeout(companion, 5, TimeUnit.SECONDS).join();
        }
    }

    private static <T> T await(CompletableFuture<T> answer) throws IOException {
        try {
            return answer.orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException known
                    ? known
                    : new IOException("the sandbox did not answer within " + TIMEOUT_SECONDS + " s", e);
        }
    }

    static IOException gone() {
        return new IOException("the sandbox has ended");
    }
}
