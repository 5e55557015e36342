package dev.mikan.internal.guest.transfer;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.Modes;
import dev.mikan.internal.util.tar.TarEntry;
import dev.mikan.internal.util.tar.TarReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Puts untrusted entries on the host, inside one scope. It goes only through real directories and never replaces one,
 * and it renames each finished file into place, so it writes through no link and leaves no file half written.
 */
final class Unpacker implements TarReader.Entries, AutoCloseable {
    private static final Set<PosixFilePermission> PRIVATE_DIRECTORY = PosixFilePermissions.fromString("rwx------");

    private final Scope scope;
    private final Tally tally;
    /** The directories that entries are arriving in. They get their modes when they are left, as they may be read-only. */
    private final Deque<Placed> openDirectories = new ArrayDeque<>();

    private @Nullable Incoming incoming;
    private boolean closed;

    private record Placed(Path path, TarEntry entry) {}

    private record Incoming(Placed target, Path temporary, OutputStream content) {}

    Unpacker(Scope scope, Tally tally) {
        this.scope = scope;
        this.tally = tally;
    }

    @Override
    public synchronized void begin(TarEntry entry) {
        List<String> name = inScope(entry.name());
        String shown = String.join("/", name);
        if (name.isEmpty() || scope.isMikans(name) || closed) {
            return;
        }
        if (scope.isOthers(name)) {
            if (name.size() == 1) {
                tally.skip(shown, "is another conversation's directory");
            }
        } else if ((entry.name() + entry.link()).indexOf('\uFFFD') >= 0) {
            tally.skip(shown, "has a name that is not UTF-8");
        } else if (entry.type() == TarEntry.SYMLINK && !scope.keepsInside(name, entry.link())) {
            tally.skip(shown, "is a symbolic link that leads outside, to " + Text.quoted(entry.link()));
        } else if (!List.of(TarEntry.FILE, TarEntry.DIRECTORY, TarEntry.SYMLINK, TarEntry.HARD_LINK)
                .contains(entry.type())) {
            tally.skip(shown, "is a device, a pipe or a socket");
        } else {
            Path path = scope.resolve(name);
            try {
                leaveDirectoriesFor(path);
                makeParents(name);
                place(new Placed(path, entry));
            } catch (IOException e) {
                throw PrivateFiles.failure("write", path, e);
            }
        }
    }

    @Override
    public synchronized void content(byte[] bytes, int offset, int length) {
        if (incoming != null) {
            try {
                incoming.content().write(bytes, offset, length);
            } catch (IOException e) {
                throw PrivateFiles.failure("write", incoming.target().path(), e);
            }
            tally.add(0, length);
        }
    }

    @Override
    public synchronized void end() {
        if (incoming != null) {
            try {
                incoming.content().close();
                applyAttributes(incoming.temporary(), incoming.target().entry());
                moveIntoPlace(incoming.temporary(), incoming.target().path());
            } catch (IOException e) {
                throw PrivateFiles.failure("write", incoming.target().path(), e);
            }
            incoming = null;
        }
    }

    private List<String> inScope(String name) {
        return Scope.parse(name)
                .filter(scope::contains)
                .orElseThrow(() -> new MikanException(
                        Kind.DENIED,
                        "The pull was stopped: the sandbox sent " + Text.quoted(name)
                                + ", which lies outside what was asked for. Do not trust its tar."));
    }

    private void makeParents(List<String> name) throws IOException {
        for (int depth = 0; depth < name.size(); depth++) {
            Path parent = scope.resolve(name.subList(0, depth));
            if (!Files.isDirectory(parent, NOFOLLOW_LINKS)) {
                refuseIfTaken(parent, "a directory");
                Files.createDirectory(parent);
            }
        }
    }

    private void place(Placed placed) throws IOException {
        Path path = placed.path();
        TarEntry entry = placed.entry();
        if (entry.type() == TarEntry.DIRECTORY) {
            if (!Files.isDirectory(path, NOFOLLOW_LINKS)) {
                refuseIfTaken(path, "a directory");
                Files.createDirectory(path, PosixFilePermissions.asFileAttribute(PRIVATE_DIRECTORY));
            } else if (!Files.isWritable(path) || !Files.isExecutable(path)) {
                Files.setPosixFilePermissions(path, PRIVATE_DIRECTORY);
            }
            openDirectories.push(placed);
            return;
        }
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            refuseIfTaken(path, "a file");
        }
        Path temporary = path.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + Hex.random(8));
        switch (entry.type()) {
            case TarEntry.SYMLINK -> moveIntoPlace(Files.createSymbolicLink(temporary, Path.of(entry.link())), path);
            case TarEntry.HARD_LINK -> link(temporary, placed);
            default -> {
                Files.createFile(
                        temporary, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
                incoming = new Incoming(placed, temporary, Files.newOutputStream(temporary));
            }
        }
    }

    /** A second name for a link would make its target lead elsewhere, so only a plain file gets one. */
    private void link(Path temporary, Placed placed) throws IOException {
        List<String> name = inScope(placed.entry().link());
        Path original = scope.resolve(name);
        boolean direct = IntStream.range(0, name.size())
                .allMatch(depth -> Files.isDirectory(scope.resolve(name.subList(0, depth)), NOFOLLOW_LINKS));
        if (direct && !scope.isOthers(name) && !scope.isMikans(name) && Files.isRegularFile(original, NOFOLLOW_LINKS)) {
            moveIntoPlace(Files.createLink(temporary, original), placed.path());
        } else {
            tally.skip(
                    scope.root().relativize(placed.path()).toString(),
                    "is a hard link to something that was not pulled");
        }
    }

    private void moveIntoPlace(Path temporary, Path path) throws IOException {
        try {
            Files.move(temporary, path, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            // A rename between two names of one file leaves both.
            Files.deleteIfExists(temporary);
        }
        tally.add(1, 0);
    }

    private static void refuseIfTaken(Path path, String wanted) {
        if (Files.exists(path, NOFOLLOW_LINKS)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The pull was stopped: " + Text.quoted(path.toString()) + " is " + wanted
                            + " in the sandbox, but not here. Move it away, and pull again.");
        }
    }

    private void leaveDirectoriesFor(@Nullable Path next) throws IOException {
        while (!openDirectories.isEmpty()
                && (next == null
                        || !requireNonNull(next.getParent())
                                .startsWith(openDirectories.getFirst().path()))) {
            Placed directory = openDirectories.pop();
            applyAttributes(directory.path(), directory.entry());
        }
    }

    private static void applyAttributes(Path path, TarEntry entry) throws IOException {
        Files.setLastModifiedTime(
                path, FileTime.from(Instant.EPOCH.plusSeconds(Math.clamp(entry.modified(), 0, 1L << 33))));
        Files.setPosixFilePermissions(path, Modes.permissions(entry.mode()));
    }

    /** Drops a file that did not arrive whole. */
    @Override
    public synchronized void close() {
        closed = true;
        try {
            if (incoming != null) {
                Files.deleteIfExists(incoming.temporary());
                incoming.content().close();
                incoming = null;
            }
            leaveDirectoriesFor(null);
        } catch (IOException e) {
            throw PrivateFiles.failure("write", scope.top(), e);
        }
    }
}
