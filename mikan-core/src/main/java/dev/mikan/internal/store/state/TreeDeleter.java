package dev.mikan.internal.store.state;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Deletes a directory tree that a guest made, and may still be changing.
 *
 * <p>A directory that its owner cannot read, search or write gets those permissions first. One that lies deeper than
 * {@link #MAX_DEPTH} is renamed into the top directory and deleted from there, so paths, the stack and the open
 * descriptors all stay small. Entries are streamed, and their names are never decoded. An entry that cannot be deleted
 * does not keep the others.
 *
 * <p>On Linux the kernel itself refuses to follow a link; see {@link #NO_LINKS}. Elsewhere each entry is checked just
 * before it is used.
 */
final class TreeDeleter {
    private static final int MAX_DEPTH = 2;
    private static final int MAX_ATTEMPTS = 5;
    private static final Set<PosixFilePermission> OWNER = PosixFilePermissions.fromString("rwx------");

    /**
     * Linux follows at most 40 links in one path, and this way to the root uses them all. So a path that begins with it
     * fails if a guest has put a link anywhere in the rest. SecureDirectoryStream would not do: it cannot change the mode
     * of a directory that it cannot open.
     */
    private static final String NO_LINKS = "/proc/self/root".repeat(20);

    /**
     * The kernel starts a lookup again if anything on the host is mounted meanwhile, and then counts some links twice. So a
     * path with no link of the guest's fails now and then too.
     */
    private static final int MAX_LOOKUPS = 20;

    @FunctionalInterface
    private interface Operation<T> {
        T run() throws IOException;
    }

    private final Path top;
    private final String movedPrefix = PrivateFiles.TEMPORARY_PREFIX + Hex.random(4) + "-";
    private long moved;
    private @Nullable IOException firstFailure;

    private TreeDeleter(Path top) {
        this.top = top;
    }

    /** Links in the path of the directory's parent are the caller's own, and are followed. */
    static void delete(Path directory) throws IOException {
        Path parent = requireNonNull(directory.toAbsolutePath().getParent()).toRealPath();
        Path root = Path.of(Files.isDirectory(Path.of("/proc/self/root")) ? NO_LINKS : "/");
        Path top = root.resolve(Path.of("/").relativize(parent)).resolve(directory.getFileName());
        for (int attempt = 1; ; attempt++) {
            IOException failure = new TreeDeleter(top).deleteAll();
            if (Files.notExists(directory, NOFOLLOW_LINKS)) {
                return;
            }
            if (attempt == MAX_ATTEMPTS) {
                throw new IOException(failure == null ? "it keeps coming back" : Text.reason(failure), failure);
            }
        }
    }

    private @Nullable IOException deleteAll() {
        delete(top, 0);
        return firstFailure;
    }

    private void delete(Path path, int depth) {
        try {
            try {
                persist(() -> Files.deleteIfExists(path));
            } catch (DirectoryNotEmptyException e) {
                deleteDirectory(path, depth);
            }
        } catch (NoSuchFileException e) {
            // It is gone already.
        } catch (IOException e) {
            if (firstFailure == null) {
                firstFailure = new IOException(reason(e), e);
            }
        }
    }

    @SuppressWarnings("StreamResourceLeak") // persist returns the stream, and the try closes it.
    private void deleteDirectory(Path directory, int depth) throws IOException {
        if (!persist(() -> Files.getPosixFilePermissions(directory, NOFOLLOW_LINKS))
                .containsAll(OWNER)) {
            persist(() -> Files.setPosixFilePermissions(directory, OWNER));
        }
        if (depth > MAX_DEPTH) {
            Path target = top.resolve(movedPrefix + moved++);
            persist(() -> Files.move(directory, target, StandardCopyOption.ATOMIC_MOVE));
            return;
        }
        // With the dot, opening fails if the directory has become a named pipe. Without it, opening would block.
        try (DirectoryStream<Path> entries = persist(() -> Files.newDirectoryStream(directory.resolve(".")))) {
            for (Path entry : entries) {
                delete(directory.resolve(entry.getFileName()), depth + 1);
            }
        } catch (DirectoryIteratorException e) {
            throw requireNonNull(e.getCause());
        }
        for (long next = 0; depth == 0 && next < moved; next++) {
            delete(top.resolve(movedPrefix + next), 1);
        }
        persist(() -> Files.deleteIfExists(directory));
    }

    /** Too many links is among the errors that Java has no subclass for, so all of those are tried again. */
    private static <T> T persist(Operation<T> operation) throws IOException {
        for (int lookup = 1; ; lookup++) {
            try {
                return operation.run();
            } catch (FileSystemException e) {
                if (e.getClass() != FileSystemException.class || lookup == MAX_LOOKUPS) {
                    throw e;
                }
            }
        }
    }

    private static String reason(IOException failure) {
        String message = String.valueOf(failure.getMessage()).replace(NO_LINKS, "");
        return failure instanceof AccessDeniedException ? "permission denied on " + message : message;
    }
}
