package dev.mikan.internal.store.state;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Files that only their owner can read, and that a crash or a full disk never leaves half written. */
public final class PrivateFiles {
    /** How the name of a file that is still being written begins. A crash can leave one behind. */
    public static final String TEMPORARY_PREFIX = ".mikan-tmp-";

    private static final Pattern TEMPORARY = Pattern.compile(Pattern.quote(TEMPORARY_PREFIX) + "[0-9a-f]{16}");
    private static final Duration ABANDONED_AFTER = Duration.ofHours(1);
    private static final int MAX_CLEARED = 1000;
    private static final Set<Path> CLEARED = ConcurrentHashMap.newKeySet();

    private static final FileAttribute<Set<PosixFilePermission>> FILE =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
    private static final FileAttribute<Set<PosixFilePermission>> DIRECTORY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

    private PrivateFiles() {}

    /** A new, unguessable name for a temporary file. */
    public static String temporaryName() {
        return TEMPORARY_PREFIX + Hex.random(8);
    }

    /** Makes a directory and its missing parents, with mode 0700. */
    public static Path createDirectories(Path directory) {
        try {
            return Files.isDirectory(directory) ? directory : Files.createDirectories(directory, DIRECTORY);
        } catch (IOException e) {
            throw failure("create", directory, e);
        }
    }

    /** The file's bytes, or nothing if it does not exist. */
    public static Optional<byte[]> read(Path file) {
        // Asked first, because a missing file is common on the path of every command and an exception is slow.
        if (!file.toFile().exists() && isSearchable(file.getParent())) {
            return Optional.empty();
        }
        try {
            return Optional.of(Files.readAllBytes(file));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw failure("read", file, e);
        }
    }

    /** Whether a file that is not found in this directory is really missing, and not merely out of reach. */
    private static boolean isSearchable(@Nullable Path directory) {
        return directory != null
                && (directory.toFile().canExecute()
                        || (!directory.toFile().exists() && isSearchable(directory.getParent())));
    }

    /** Replaces or creates a file, with mode 0600, and makes its directory. It is on disk when this returns. */
    public static void write(Path file, byte[] content) {
        Path directory = createDirectories(requireNonNull(file.getParent()));
        clearAbandoned(directory);
        Path temporary = directory.resolve(temporaryName());
        // An interrupt would close the channel halfway.
        boolean interrupted = Thread.interrupted();
        try {
            try (var channel = FileChannel.open(
                    temporary, Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE), FILE)) {
                for (var rest = ByteBuffer.wrap(content); rest.hasRemaining(); ) {
                    channel.write(rest);
                }
                channel.force(true);
            }
            Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
            try (var channel = FileChannel.open(directory)) {
                channel.force(true);
            }
        } catch (IOException e) {
            var unused = temporary.toFile().delete();
            throw failure("write", file, e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Deletes what killed writers left. Listing can be slow, so a process does it only at its first write there. */
    private static void clearAbandoned(Path directory) {
        if (CLEARED.size() > MAX_CLEARED) {
            CLEARED.clear();
        }
        File[] found = CLEARED.add(directory)
                ? directory
                        .toFile()
                        .listFiles((parent, name) -> TEMPORARY.matcher(name).matches())
                : null;
        for (File temporary : found == null ? new File[0] : found) {
            if (System.currentTimeMillis() - temporary.lastModified() > ABANDONED_AFTER.toMillis()) {
                var unused = temporary.delete();
            }
        }
    }

    /** Deletes a file or any directory tree, if it exists. A symbolic link is deleted, never followed. */
    public static void delete(Path path) {
        try {
            if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
                TreeDeleter.delete(path);
            } else {
                Files.deleteIfExists(path);
            }
        } catch (IOException e) {
            throw failure("delete", path, e);
        }
    }

    /** A directory's entries, sorted, without files that are still being written. Empty if it does not exist. */
    public static List<Path> entries(Path directory) {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.filter(entry -> !entry.getFileName().toString().startsWith(TEMPORARY_PREFIX))
                    .sorted()
                    .toList();
        } catch (NoSuchFileException e) {
            return List.of();
        } catch (IOException e) {
            throw failure("list", directory, e);
        }
    }

    /** Like {@link #write}, but neither atomic nor synced: for a small record whose reader allows for a torn one. */
    public static void writeUnsynced(Path file, String text) {
        createDirectories(requireNonNull(file.getParent()));
        try {
            Files.deleteIfExists(file);
            Files.writeString(Files.createFile(file, FILE), text);
        } catch (IOException e) {
            throw failure("write", file, e);
        }
    }

    /** Like {@link #writeUnsynced}, but a reader sees the old text or the new one. It makes no directory. */
    public static void replaceUnsynced(Path file, String text) {
        Path temporary = file.resolveSibling(temporaryName());
        try {
            Files.writeString(Files.createFile(temporary, FILE), text);
            Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            var unused = temporary.toFile().delete();
            throw failure("write", file, e);
        }
    }

    /** The error for a file operation that failed, where {@code verb} is such as "read". */
    public static MikanException failure(String verb, Path path, IOException cause) {
        return new MikanException(
                Kind.STORAGE,
                "Could not " + verb + " " + Text.line(path.toString()) + ": " + Text.clause(cause)
                        + ". Check the permissions and the free space there.",
                cause);
    }
}
