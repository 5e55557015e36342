package dev.mikan.internal.store.state;

import static java.util.Objects.requireNonNull;

import dev.mikan.internal.util.Hex;
import dev.mikan.spi.Locks;
import dev.mikan.spi.Locks.Held;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** {@link Locks} as bytes of a single file, one for each name, so that a thousand conversations cost one descriptor. */
public final class NamedLocks implements Locks {
    /**
     * A process loses all its locks on a file when it closes any descriptor of that file. So each file is opened once
     * in a JVM, by whichever class instance comes first, and stays open.
     */
    private static final Map<Object, LockFile> FILES = new ConcurrentHashMap<>();

    private static final long MAX_PAUSE = Duration.ofMillis(20).toNanos();

    private final Supplier<Path> path;
    private volatile @Nullable LockFile file;

    /** Locks in the file that {@code path} gives. It is asked at the first use, and may create the directory then. */
    NamedLocks(Supplier<Path> path) {
        this.path = path;
    }

    @Override
    public Held exclusive(String name) {
        return acquire(name, false, Long.MAX_VALUE).orElseThrow();
    }

    @Override
    public Held shared(String name) {
        return acquire(name, true, Long.MAX_VALUE).orElseThrow();
    }

    @Override
    public Optional<Held> tryExclusive(String name, Duration timeout) {
        return acquire(name, false, timeout.toNanos());
    }

    /** Polls, because a blocking file lock closes its channel when the waiting thread is interrupted. */
    private Optional<Held> acquire(String name, boolean shared, long timeout) {
        LockFile locks = file();
        long start = System.nanoTime();
        boolean interrupted = false;
        try {
            for (long pause = 100_000; ; pause = Math.min(pause * 2, MAX_PAUSE)) {
                Optional<Held> held = locks.tryAcquire(name, shared);
                if (held.isPresent() || System.nanoTime() - start >= timeout) {
                    return held;
                }
                interrupted |= Thread.interrupted();
                LockSupport.parkNanos(pause);
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private LockFile file() {
        LockFile known = file;
        if (known == null) {
            known = open(path.get());
            file = known;
        }
        return known;
    }

    private static synchronized LockFile open(Path path) {
        try {
            if (Files.notExists(path)) {
                try {
                    Files.createFile(
                            path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
                } catch (FileAlreadyExistsException e) {
                    // Another process was first.
                }
            }
            Object identity =
                    Files.readAttributes(path, BasicFileAttributes.class).fileKey();
            LockFile known = FILES.get(identity);
            if (known == null) {
                known = new LockFile(path, FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE));
                FILES.put(identity, known);
            }
            return known;
        } catch (IOException e) {
            throw PrivateFiles.failure("open", path, e);
        }
    }

    /** This JVM's share of one file's locks. */
    private static final class LockFile {
        private final Path path;
        private final FileChannel channel;
        private final Map<String, FileLock> locks = new HashMap<>();
        private final Map<String, Integer> holders = new HashMap<>();

        LockFile(Path path, FileChannel channel) {
            this.path = path;
            this.channel = channel;
        }

        synchronized Optional<Held> tryAcquire(String name, boolean shared) {
            FileLock lock = locks.get(name);
            if (lock == null) {
                try {
                    lock = channel.tryLock(position(name), 1, shared);
                } catch (OverlappingFileLockException e) {
                    // A copy of this class from another class loader holds it.
                    return Optional.empty();
                } catch (IOException e) {
                    throw PrivateFiles.failure("lock", path, e);
                }
                if (lock == null) {
                    return Optional.empty();
                }
                locks.put(name, lock);
            } else if (!shared || !lock.isShared()) {
                return Optional.empty();
            }
            holders.merge(name, 1, Integer::sum);
            var released = new AtomicBoolean();
            return Optional.of(() -> {
                if (!released.getAndSet(true)) {
                    release(name);
                }
            });
        }

        private synchronized void release(String name) {
            if (holders.computeIfPresent(name, (key, count) -> count == 1 ? null : count - 1) == null) {
                try {
                    requireNonNull(locks.remove(name)).release();
                } catch (IOException e) {
                    throw PrivateFiles.failure("unlock", path, e);
                }
            }
        }

        /** Part of the state format: every release must give a name the same byte. */
        private static long position(String name) {
            return Long.parseLong(Hex.sha256(name).substring(0, 15), 16);
        }
    }
}
