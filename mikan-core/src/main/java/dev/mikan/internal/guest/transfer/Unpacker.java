package dev.mikan.internal.guest.transfer;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.FileModes;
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

    private final TransferScope scope;
    private final TransferProgress progress;
    /** The directories that are being filled. Each gets its mode afterwards, because that may make it read-only. */
    private final Deque<Target> openDirectories = new ArrayDeque<>();

    private record Target(Path path, TarArchiveEntry entry) {}

    Unpacker(TransferScope scope, TransferProgress progress) {
        this.scope = scope;
        this.progress = progress;
    }

    /** Throws an IOException only if the archive cannot be read. What has arrived whole by then stays. */
    void unpack(InputStream archive) throws IOException {
        var tar = new TarReader(archive);
        try {
            for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
                extract(entry, new TaggedInputStream(tar));
            }
        } finally {
            finishDirectoriesOutside(null);
        }
        // tar pads its output beyond the end marker.
        archive.transferTo(OutputStream.nullOutputStream());
    }

    private void extract(TarArchiveEntry entry, TaggedInputStream content) throws IOException {
        List<String> name = inScope(entry.getName());
        String shown = String.join("/", name);
        if (name.isEmpty() || scope.isReserved(name)) {
            return;
        }
        if (scope.belongsToOtherConversation(name)) {
            if (name.size() == 1) {
                progress.skip(shown, "is another conversation's directory");
            }
        } else if ((entry.getName() + entry.getLinkName()).indexOf('\uFFFD') >= 0) {
            progress.skip(shown, "has a name that is not UTF-8");
        } else if (entry.getLinkFlag() == TarConstants.LF_SYMLINK
                && !scope.linkStaysInside(name, entry.getLinkName())) {
            progress.skip(shown, "is a symbolic link that leads outside, to " + Text.quoted(entry.getLinkName()));
        } else if (!List.of(TarConstants.LF_NORMAL, TarConstants.LF_DIR, TarConstants.LF_SYMLINK, TarConstants.LF_LINK)
                .contains(entry.getLinkFlag())) {
            progress.skip(shown, "is a device, a pipe or a socket");
        } else {
            Path path = scope.resolve(name);
            try {
                finishDirectoriesOutside(path);
                makeParents(name);
                create(new Target(path, entry), content);
            } catch (IOException e) {
                content.throwIfCauseOf(e);
                throw PrivateFiles.failure("write", path, e);
            }
        }
    }

    private List<String> inScope(String name) {
        return TransferScope.parse(name)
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
                refuseIfExists(parent, "a directory");
                Files.createDirectory(parent);
            }
        }
    }

    private void create(Target target, InputStream content) throws IOException {
        Path path = target.path();
        TarArchiveEntry entry = target.entry();
        if (entry.getLinkFlag() == TarConstants.LF_DIR) {
            if (!Files.isDirectory(path, NOFOLLOW_LINKS)) {
                refuseIfExists(path, "a directory");
                Files.createDirectory(path, PosixFilePermissions.asFileAttribute(PRIVATE_DIRECTORY));
            } else if (!Files.isWritable(path) || !Files.isExecutable(path)) {
                Files.setPosixFilePermissions(path, PRIVATE_DIRECTORY);
            }
            openDirectories.push(target);
            return;
        }
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            refuseIfExists(path, "a file");
        }
        Path temporary = path.resolveSibling(PrivateFiles.TEMPORARY_PREFIX + Hex.random(8));
        switch (entry.getLinkFlag()) {
            case TarConstants.LF_SYMLINK ->
                moveIntoPlace(Files.createSymbolicLink(temporary, Path.of(entry.getLinkName())), path);
            case TarConstants.LF_LINK -> link(temporary, target);
            default -> write(temporary, target, content);
        }
    }

    private void write(Path temporary, Target target, InputStream content) throws IOException {
        Files.createFile(temporary, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            try (OutputStream file = Files.newOutputStream(temporary)) {
                progress.copy(content, target.entry().getSize(), file);
            }
            applyAttributes(temporary, target.entry());
            moveIntoPlace(temporary, target.path());
        } finally {
            Files.deleteIfExists(temporary);
        }
    }

    /** Only a regular file is hard-linked: a symbolic link's relative target would lead elsewhere from a second place. */
    private void link(Path temporary, Target target) throws IOException {
        List<String> name = inScope(target.entry().getLinkName());
        Path original = scope.resolve(name);
        boolean direct = IntStream.range(0, name.size())
                .allMatch(depth -> Files.isDirectory(scope.resolve(name.subList(0, depth)), NOFOLLOW_LINKS));
        if (direct
                && !scope.belongsToOtherConversation(name)
                && !scope.isReserved(name)
                && Files.isRegularFile(original, NOFOLLOW_LINKS)) {
            moveIntoPlace(Files.createLink(temporary, original), target.path());
        } else {
            progress.skip(
                    scope.root().relativize(target.path()).toString(),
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
        progress.add(1, 0);
    }

    private static void refuseIfExists(Path path, String wanted) {
        if (Files.exists(path, NOFOLLOW_LINKS)) {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The pull was stopped: " + Text.quoted(path.toString()) + " is " + wanted
                            + " in the sandbox, but not here. Move it away, and pull again.");
        }
    }

    private void finishDirectoriesOutside(@Nullable Path next) {
        while (!openDirectories.isEmpty()
                && (next == null
                        || !requireNonNull(next.getParent())
                                .startsWith(openDirectories.getFirst().path()))) {
            Target directory = openDirectories.pop();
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
        Files.setPosixFilePermissions(path, FileModes.permissions(entry.getMode()));
    }
}
