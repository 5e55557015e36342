package dev.mikan.internal.store.workspace;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.internal.store.state.NamedLocks;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.Locks;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Keeps {@code MEMORY.md} the same file for the host and for every running sandbox.
 *
 * <p>A single-file mount stays on the old file when an editor renames a new one into place, and what sandboxes write
 * after that would reach nobody. So a second name, the anchor, keeps hold of the mounted file. When they name different files,
 * the new content is copied into the mounted file, which then takes its name back.
 */
public final class MemoryFile {
    public static final String NAME = "MEMORY.md";
    public static final String ANCHOR = ".MEMORY.md.mounted";

    /** The lock that file operations hold, for a bounded time, while they read or change the mounted file. */
    private static final String CONTENT_LOCK = "file:/workspace/memory.md";

    /** How long a new file must have been left alone, in case its writer is not done. */
    private static final Duration QUIET_PERIOD = Duration.ofMillis(30);

    private final Path file;
    private final Path anchor;
    private final NamedLocks locks;

    MemoryFile(Path workspace, NamedLocks locks) {
        this.file = workspace.resolve(NAME);
        this.anchor = workspace.resolve(ANCHOR);
        this.locks = locks;
    }

    /** Creates the file and its anchor where they are missing. */
    void ensure(Consumer<String> notices) {
        locked(() -> {
            boolean deleted = Files.notExists(file, NOFOLLOW_LINKS);
            if (deleted) {
                if (isFile(anchor) && Files.size(anchor) > 0 && hasNoOtherName()) {
                    saveConflictCopy("deleted", notices);
                }
                Files.createFile(file);
            }
            if (!isFile(file)) {
                throw new IOException("it is not a regular file");
            }
            if (isFile(anchor)) {
                rejoin(deleted, notices);
            } else {
                recreateAnchor();
            }
        });
    }

    void sync(Consumer<String> notices) {
        if (isSplit()) {
            locked(() -> rejoin(false, notices));
        }
    }

    private boolean isSplit() {
        return !Workspace.inode(file).equals(Workspace.inode(anchor)) && isFile(file) && isFile(anchor);
    }

    private void rejoin(boolean oldIsSaved, Consumer<String> notices) throws IOException {
        boolean checked = oldIsSaved;
        for (int attempt = 0; attempt < 50 && isSplit(); attempt++) {
            if (!hasNoOtherName()) {
                // The old file has another name, such as a backup's, so do not overwrite it. Sandboxes restart instead.
                recreateAnchor();
                return;
            }
            String version = version(file);
            LockSupport.parkNanos(QUIET_PERIOD.toNanos());
            if (!version.equals(version(file))) {
                continue;
            }
            try (Locks.Held content = locks.exclusive(CONTENT_LOCK)) {
                if (!checked && modified(anchor).compareTo(modified(file)) >= 0 && !startsWithAnchor()) {
                    saveConflictCopy("replaced", notices);
                }
                checked = true;
                // Cut to size last, so that a command never finds it empty.
                try (InputStream in = Files.newInputStream(file, NOFOLLOW_LINKS);
                        var out = Files.newByteChannel(anchor, StandardOpenOption.WRITE, NOFOLLOW_LINKS)) {
                    out.truncate(in.transferTo(Channels.newOutputStream(out)));
                }
                Path link = Files.createLink(file.resolveSibling(PrivateFiles.temporaryName()), anchor);
                try {
                    if (version.equals(version(file))) {
                        Files.move(link, file, StandardCopyOption.ATOMIC_MOVE);
                    }
                } finally {
                    Files.deleteIfExists(link);
                }
            }
        }
    }

    /** Whether the new file begins with all of the old one, so that nothing is lost whichever was written last. */
    private boolean startsWithAnchor() throws IOException {
        long difference = Files.mismatch(anchor, file);
        return difference < 0 || difference == Files.size(anchor);
    }

    private void recreateAnchor() throws IOException {
        Files.deleteIfExists(anchor);
        try {
            Files.createLink(anchor, file);
        } catch (FileSystemException | UnsupportedOperationException e) {
            // Without hard links, a sandbox sees a replaced file after the restart that its changed identity causes.
        }
    }

    private void saveConflictCopy(String change, Consumer<String> notices) throws IOException {
        Path copy = file.resolveSibling(NAME + ".conflict-" + Hex.random(4));
        try (InputStream in = Files.newInputStream(anchor, NOFOLLOW_LINKS)) {
            Files.copy(in, copy);
        }
        notices.accept(NAME + " was " + change
                + " on the host, and sandboxes had written to the old one. That version is kept as "
                + copy.getFileName() + " in the host's workspace; read " + NAME + " again and add what is missing.");
    }

    /** First deletes the temporary links that a mikan left when it was killed in {@link #rejoin}. */
    private boolean hasNoOtherName() throws IOException {
        try (var temporaries =
                Files.newDirectoryStream(file.resolveSibling("."), PrivateFiles.TEMPORARY_PREFIX + "*")) {
            for (Path temporary : temporaries) {
                if (Workspace.inode(temporary).equals(Workspace.inode(anchor))) {
                    Files.deleteIfExists(temporary);
                }
            }
        }
        return Files.getAttribute(anchor, "unix:nlink", NOFOLLOW_LINKS).equals(1);
    }

    private static String version(Path path) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
        return attributes.fileKey() + " " + attributes.size() + " " + attributes.lastModifiedTime();
    }

    private static FileTime modified(Path path) throws IOException {
        return Files.getLastModifiedTime(path, NOFOLLOW_LINKS);
    }

    private static boolean isFile(Path path) {
        return Files.isRegularFile(path, NOFOLLOW_LINKS);
    }

    private interface Work {
        void run() throws IOException;
    }

    private void locked(Work work) {
        try (Locks.Held held = locks.exclusive("memory:" + file)) {
            work.run();
        } catch (IOException e) {
            throw PrivateFiles.failure("share", file, e);
        }
    }
}
