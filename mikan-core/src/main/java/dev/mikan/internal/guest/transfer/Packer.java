package dev.mikan.internal.guest.transfer;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.Modes;
import dev.mikan.internal.util.tar.TarEntry;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A tar archive of a tree on the host, made as it is read. It follows no symbolic link. */
final class Packer extends InputStream {
    private final Scope scope;
    private final Tally tally;
    private final Deque<Level> levels = new ArrayDeque<>();
    private ByteBuffer pending = ByteBuffer.allocate(0);
    private InputStream content = InputStream.nullInputStream();
    private Path current;
    private long contentLeft;
    private int padding;
    private boolean finished;
    private volatile @Nullable MikanException failure;

    private record Level(Iterator<Path> entries, Closeable handle) {}

    Packer(Scope scope, Tally tally) {
        this.scope = scope;
        this.tally = tally;
        this.current = scope.top();
        levels.push(new Level(List.of(current).iterator(), () -> {}));
    }

    /** Why reading failed, which says more than the command that it cut off. */
    Optional<MikanException> failure() {
        return Optional.ofNullable(failure);
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    /** Fills the array, so that small files share a round trip. */
    @Override
    public synchronized int read(byte[] bytes, int offset, int length) throws IOException {
        try {
            int done = 0;
            while (done < length && (pending.hasRemaining() || contentLeft > 0 || advance())) {
                done += readSome(bytes, offset + done, length - done);
            }
            return done == 0 && length > 0 ? -1 : done;
        } catch (IOException | DirectoryIteratorException e) {
            failure = new MikanException(
                    MikanException.Kind.STORAGE,
                    "Could not push " + Text.quoted(current.toString()) + ": " + Text.reason(e)
                            + ". Nothing was changed in the sandbox.",
                    e);
            throw new IOException(e);
        }
    }

    private int readSome(byte[] bytes, int offset, int length) throws IOException {
        if (pending.hasRemaining()) {
            int count = Math.min(length, pending.remaining());
            pending.get(bytes, offset, count);
            return count;
        }
        int count = content.read(bytes, offset, (int) Math.min(length, contentLeft));
        if (count < 0) {
            throw new IOException("it shrank while it was read");
        }
        contentLeft -= count;
        tally.add(0, count);
        if (contentLeft == 0) {
            content.close();
            pending = ByteBuffer.allocate(padding);
        }
        return count;
    }

    /** Moves on to the next entry, or to the archive's end. Returns false after that. */
    private boolean advance() throws IOException {
        while (!levels.isEmpty()) {
            if (!levels.getFirst().entries().hasNext()) {
                levels.pop().handle().close();
                continue;
            }
            current = levels.getFirst().entries().next();
            Optional<TarEntry> entry = visit(current);
            if (entry.isPresent()) {
                pending = ByteBuffer.wrap(entry.get().encode());
                contentLeft = entry.get().size();
                padding = TarEntry.padding(contentLeft);
                return true;
            }
        }
        if (finished) {
            return false;
        }
        finished = true;
        pending = ByteBuffer.allocate(2 * TarEntry.BLOCK);
        return true;
    }

    private Optional<TarEntry> visit(Path path) throws IOException {
        String name = scope.root().relativize(path).toString();
        List<String> parts = Scope.parse(name).orElseThrow();
        if (scope.isMikans(parts)) {
            return Optional.empty();
        }
        if (scope.isOthers(parts)) {
            return skip(name, "is another conversation's directory");
        }
        if (!scope.resolve(parts).equals(path)) {
            return skip(name, "has a name that is not UTF-8");
        }
        PosixFileAttributes attributes = Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
        int mode = Modes.of(attributes.permissions());
        long modified = attributes.lastModifiedTime().toInstant().getEpochSecond();
        if (attributes.isDirectory()) {
            descend(path);
            // The sandbox's working directory keeps its own mode.
            return parts.isEmpty()
                    ? Optional.empty()
                    : Optional.of(new TarEntry(name + "/", TarEntry.DIRECTORY, mode, 0, modified, ""));
        }
        if (attributes.isOther()) {
            return skip(name, "is a device, a pipe or a socket");
        }
        tally.add(1, 0);
        if (attributes.isSymbolicLink()) {
            return Optional.of(new TarEntry(
                    name,
                    TarEntry.SYMLINK,
                    mode,
                    0,
                    modified,
                    Files.readSymbolicLink(path).toString()));
        }
        if (attributes.size() > 0) {
            content = Files.newInputStream(path, NOFOLLOW_LINKS);
        }
        return Optional.of(new TarEntry(name, TarEntry.FILE, mode, attributes.size(), modified, ""));
    }

    @SuppressWarnings("StreamResourceLeak") // Closed when its level is left.
    private void descend(Path directory) throws IOException {
        DirectoryStream<Path> entries = Files.newDirectoryStream(directory);
        levels.push(new Level(entries.iterator(), entries));
    }

    private Optional<TarEntry> skip(String name, String why) {
        tally.skip(name, why);
        return Optional.empty();
    }

    @Override
    public synchronized void close() {
        try {
            content.close();
            while (!levels.isEmpty()) {
                levels.pop().handle().close();
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("read", current, e);
        }
    }
}
