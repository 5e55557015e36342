package dev.mikan.internal.guest.transfer;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.Modes;
import dev.mikan.internal.util.tar.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.io.input.TaggedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Puts untrusted entries on the host, inside one scope. It goes only through real directories and never replaces one,
 * and it renames each finished file into place, so it writes through no link and leaves no file half written.
 */
final class Unpacker {
    private static final Set<PosixFilePermission> PRIVATE_DIRECTORY = PosixFilePermissions.fromString("rwx------");

    private final Scope scope;
    private final Tally tally;
    /** The directories that entries are arriving in. They get their modes when they are left, as they may be read-only. */
    private final Deque<Placed> openDirectories = new ArrayDeque<>();

    private record Placed(Path path, TarArchiveEntry entry) {}

    Unpacker(Scope scope, Tally tally) {
        this.scope = scope;
        this.tally = tally;
    }

    /** Throws an IOException only if the archive cannot be read. What has arrived whole by then stays. */
    void unpack(InputStream archive) throws IOException {
        var tar = new TarReader(archive);
        try {
            for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
                extract(entry, new TaggedInputStream(tar));
            }
        } finally {
            leaveDirectoriesFor(null);
        }
        // tar pads its output beyond the end marker.
        archive.transferTo(OutputStream.nullOutputStream());
    }

    private void extract(TarArchiveEntry entry, TaggedInputStream content) throws IOException {
        List<String> name = inScope(entry.getName());
        String shown = String.join("/", name);
        if (name.isEmpty() || scope.isMikans(name)) {
            return;
        }
        if (scope.isOthers(name)) {
            if (name.size() == 1) {
                tally.skip(shown, "is another conversation's directory");
            }
        } else if ((entry.getName() + entry.getLinkName()).indexOf('\uFFFD') >= 0) {
            tally.skip(shown, "has a name that is not UTF-8");
        } else if (entry.getLinkFlag() == TarConstants.LF_SYMLINK && !scope.keepsInside(name, entry.getLinkName())) {
            tally.skip(shown, "is a symbolic link that leads outside, to " + Text.quoted(entry.getLinkName()));
        } else if (!List.of(TarConstants.LF_NORMAL, TarConstants.LF_DIR, TarConstants.LF_SYMLINK, TarConstants.LF_LINK)
                .contains(entry.getLinkFlag())) {
            tally.skip(shown, "is a device, a pipe or a socket");
        } else {
            Path path = scope.resolve(name);
            try {
                leaveDirectoriesFor(path);
                makeParents(name);
                place(new Placed(path, entry), content);
            } catch (IOException e) {
                content.throwIfCauseOf(e);
                throw PrivateFiles.failure("write", path, e);
            }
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

    private void place(Placed placed, InputStream content) throws IOException {
        Path path = placed.path();
        TarArchiveEntry entry = placed.entry();
        if (entry.getLinkFlag() == TarConstants.LF_DIR) {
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
        switch (entry.getLinkFlag()) {
            case TarConstants.LF_SYMLINK ->
                moveIntoPlace(Files.createSymbolicLink(temporary, Path.of(entry.getLinkName())), path);
            case TarConstants.LF_LINK -> link(temporary, placed);
            default -> write(temporary, placed, content);
        }
    }

    private void write(Path temporary, Placed placed, InputStream content) throws IOException {
        Files.createFile(temporary, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            try (OutputStream file = Files.newOutputStream(temporary)) {
                tally.copy(content, placed.entry().getSize(), file);
            }
            applyAttributes(temporary, placed.entry());
            moveIntoPlace(temporary, placed.path());
        } finally {
            Files.deleteIfExists(temporary);
        }
    }

    /** A second name for a link would make its target lead elsewhere, so only a plain file gets one. */
    private void link(Path temporary, Placed placed) throws IOException {
        List<String> name = inScope(placed.entry().getLinkName());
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

    private void leaveDirectoriesFor(@Nullable Path next) {
        while (!openDirectories.isEmpty()
                && (next == null
                        || !requireNonNull(next.getParent())
                                .startsWith(openDirectories.getFirst().path()))) {
            Placed directory = openDirectories.pop();
            try {
                applyAttributes(directory.path(), directory.entry());
            } catch (IOException e) {
                throw PrivateFiles.failure("write", directory.path(), e);
            }
        }
    }

    private static void applyAttributes(Path path, TarArchiveEntry entry) throws IOException {
        long seconds = Math.clamp(entry.getLastModifiedTime().to(TimeUnit.SECONDS), 0, 1L << 33);
        Files.setLastModifiedTime(path, FileTime.from(seconds, TimeUnit.SECONDS));
        Files.setPosixFilePermissions(path, Modes.permissions(entry.getMode()));
    }
}
