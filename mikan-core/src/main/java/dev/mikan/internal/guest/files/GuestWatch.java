package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.internal.guest.relay.Frame;
import dev.mikan.internal.guest.relay.FrameReader;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Monitor;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A {@link FileWatch} on the frames of {@code helper/watch.c}. They come from the guest, so all that is kept of them is bounded.
 *
 * <p>mikan writes a file under a temporary name and renames it. That is reported as the plain write that the caller asked for.
 */
public final class GuestWatch implements FileWatch, ShellConnector.Receiver {
    private static final Duration START_TIMEOUT = Duration.ofSeconds(60);
    private static final int MAX_PENDING_BYTES = 2 << 20;

    /** About what a change takes on the heap besides its path. */
    private static final int CHANGE_BYTES = 80;

    private static final int MAX_PAYLOAD = 4096;
    private static final int MAX_REPLACEMENTS = 64;

    // The ids of DATA frames.
    private static final int CREATED = 1;
    private static final int WRITTEN = 2;
    private static final int REMOVED = 3;
    private static final int MOVED_AWAY = 4;
    private static final int MOVED_HERE = 5;
    private static final int ATTRIBUTES = 6;

    // The payloads of EXIT frames.
    private static final int GONE = 1;
    private static final int OVERFLOW = 2;
    private static final int TOO_MANY_DIRECTORIES = 3;
    private static final int PATH_TOO_LONG = 4;

    private final FrameReader reader = new FrameReader(this::onFrame);
    private final Monitor monitor = new Monitor();
    private final CompletableFuture<MikanException> ended = new CompletableFuture<>();
    private final List<Change> pending = new ArrayList<>();

    /** The temporary files that were given an old file's mode, and so will replace it. */
    private final SequencedSet<String> replacements = new LinkedHashSet<>();

    private @Nullable Commit commit;
    private int pendingBytes;
    private boolean ready;

    /** The first half of the rename that puts a temporary file in its place. */
    private record Commit(int cookie, boolean replaces) {}

    /** Returns when the watch is in place. {@code directory} is absolute. */
    public void start(ShellConnector shells, String directory, boolean recursive) {
        String script = HelperLauncher.EXEC + (recursive ? "watch-tree " : "watch ") + Command.quote(directory);
        try {
            ShellConnector.Channel channel =
                    HelperLauncher.launch(shells, "mikan-watch", "Watching a directory", script, this);
            var unused = ended.thenRun(channel::close);
        } catch (IOException e) {
            onClosed(Text.reason(e));
        }
        if (!monitor.await(() -> ready || ended.isDone(), START_TIMEOUT.toNanos())) {
            onClosed("its helper did not start");
        }
        if (!monitor.call(() -> ready)) {
            throw ended.join();
        }
    }

    /** Runs a quick action when the watch ends, or now if it has. */
    public void whenEnded(Runnable action) {
        var unused = ended.thenRun(action);
    }

    @Override
    public List<Change> poll(Duration limit) {
        return monitor.call(() -> {
            var unused = monitor.awaitUnlessInterrupted(
                    () -> !pending.isEmpty() || ended.isDone(), TimeUnit.NANOSECONDS.convert(limit));
            if (pending.isEmpty() && ended.isDone()) {
                throw ended.join();
            }
            List<Change> taken = List.copyOf(pending);
            pending.clear();
            pendingBytes = 0;
            return taken;
        });
    }

    @Override
    public void close() {
        end(MikanException.Kind.CONFLICT, "it was closed. Start another");
    }

    @Override
    public void onBytes(Output stream, byte[] bytes, int offset, int length) {
        try {
            if (stream == Output.STDOUT && !ended.isDone()) {
                reader.read(ByteBuffer.wrap(bytes, offset, length));
            }
        } catch (ProtocolException e) {
            onClosed("its helper sent " + e.getMessage());
        }
    }

    @Override
    public void onClosed(String reason) {
        end(MikanException.Kind.UNAVAILABLE, Text.clause(reason) + ". Start another");
    }

    private void end(MikanException.Kind kind, String causeAndFix) {
        ended.complete(new MikanException(kind, "The watch has ended: " + causeAndFix + "."));
        monitor.wake();
    }

    private void onFrame(Frame type, int id, byte[] payload) throws ProtocolException {
        switch (type) {
            case READY -> monitor.change(() -> ready = true);
            case EXIT -> onExit(ByteBuffer.wrap(payload).getInt());
            case DATA -> {
                Frame.require(
                        id >= CREATED && id <= ATTRIBUTES && payload.length > 4 && payload.length <= MAX_PAYLOAD,
                        "a malformed change");
                onChange(id, ByteBuffer.wrap(payload).getInt(), new String(payload, 4, payload.length - 4, UTF_8));
            }
            default -> throw new ProtocolException("a frame of type " + type);
        }
    }

    private void onExit(int reason) {
        switch (reason) {
            case GONE -> end(MikanException.Kind.NOT_FOUND, "its directory is gone or cannot be read. Check the path");
            case OVERFLOW ->
                end(
                        MikanException.Kind.TOO_LARGE,
                        "changes came faster than they were taken. List the files, and start another");
            case TOO_MANY_DIRECTORIES ->
                end(MikanException.Kind.TOO_LARGE, "the tree has over 16,384 directories. Watch a part of it");
            case PATH_TOO_LONG ->
                end(
                        MikanException.Kind.TOO_LARGE,
                        "a directory's path has over 2,000 bytes. Watch another part of the tree");
            default ->
                end(
                        MikanException.Kind.BUSY,
                        "the kernel allows no more watches. Close some, or raise the host's fs.inotify limits");
        }
    }

    private void onChange(int id, int cookie, String path) {
        Commit awaited = commit;
        if (path.startsWith(PrivateFiles.TEMPORARY_PREFIX, path.lastIndexOf('/') + 1)) {
            onTemporaryFile(id, cookie, path);
        } else if (id == MOVED_HERE && awaited != null && awaited.cookie() == cookie) {
            if (!awaited.replaces()) {
                add(Kind.CREATED, path);
            }
            add(Kind.WRITTEN, path);
        } else {
            add(
                    switch (id) {
                        case WRITTEN -> Kind.WRITTEN;
                        case REMOVED -> Kind.REMOVED;
                        case MOVED_AWAY -> Kind.MOVED_AWAY;
                        case ATTRIBUTES -> Kind.ATTRIBUTES;
                        default -> Kind.CREATED;
                    },
                    path);
        }
    }

    private void onTemporaryFile(int id, int cookie, String path) {
        if (id == MOVED_AWAY) {
            commit = new Commit(cookie, replacements.remove(path));
        } else if (id == ATTRIBUTES && replacements.add(path) && replacements.size() > MAX_REPLACEMENTS) {
            replacements.removeFirst();
        }
    }

    private void add(Kind kind, String path) {
        var change = new Change(kind, path);
        monitor.change(() -> {
            // A large write comes as many small ones.
            if (!ended.isDone() && (pending.isEmpty() || !pending.getLast().equals(change))) {
                pending.add(change);
                pendingBytes += CHANGE_BYTES + path.length();
            }
        });
        if (monitor.call(() -> pendingBytes > MAX_PENDING_BYTES)) {
            onExit(OVERFLOW);
        }
    }
}
