package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.spi.Locks;
import dev.mikan.spi.Locks.Held;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The directories {@code STATE/local/RUN}, one for each running sandbox of any mikan process. The owner holds the lock
 * {@code local:RUN}, so a directory whose lock is free was left by a process that was killed. A file in the directory
 * names the sandbox's key and its bubblewrap process, so that other processes can see it and end it.
 */
final class RuntimeDirectories {
    private static final String NAME = "local";
    private static final String OWNER_FILE = "owner";
    private static final Duration END_TIMEOUT = Duration.ofSeconds(10);

    private static final Duration END_POLL = Duration.ofMillis(10);

    /** A directory of this process. Closing it deletes it. */
    record Directory(Path path, Held lock) implements AutoCloseable {
        String run() {
            return String.valueOf(path.getFileName());
        }

        /** The part that the sandbox sees. */
        Path guestFiles() {
            return path.resolve("guest");
        }

        /** Where its launcher listens, relative to the state directory. */
        Path socket() {
            return Path.of(NAME, run(), "socket");
        }

        void announce(String key, long pid) {
            PrivateFiles.writeUnsynced(
                    path.resolve(OWNER_FILE),
                    key + " " + pid + " " + startTime(pid).orElse("0") + " " + pidNamespace());
        }

        @Override
        public void close() {
            try (lock) {
                PrivateFiles.delete(path);
            } catch (MikanException e) {
                // A shell that was opening made its pipes just now. The next process clears them.
            }
        }
    }

    /** Another process's sandbox. The start time tells it from a later process with the same id. */
    record Other(String key, String run, long pid, String started, String namespace) {
        boolean isVisible() {
            return namespace.equals(pidNamespace());
        }

        boolean mayBeRunning() {
            return !isVisible() || startTime(pid).equals(Optional.of(started));
        }
    }

    private final Path root;
    private final Locks locks;

    RuntimeDirectories(Path stateDirectory, Locks locks) {
        this.root = stateDirectory.resolve(NAME);
        this.locks = locks;
    }

    Directory create() {
        String run = Hex.random(8);
        var directory = new Directory(root.resolve(run), locks.exclusive("local:" + run));
        try {
            PrivateFiles.createDirectories(directory.guestFiles());
            return directory;
        } catch (MikanException e) {
            directory.close();
            throw e;
        }
    }

    /** Deletes the directories of processes that were killed, and returns the others but {@code own}. */
    List<Path> clearAbandoned(Set<Path> own) {
        var inUse = new ArrayList<Path>();
        for (Path path : PrivateFiles.entries(root)) {
            if (!own.contains(path)) {
                locks.tryExclusive("local:" + path.getFileName(), Duration.ZERO)
                        .ifPresentOrElse(lock -> new Directory(path, lock).close(), () -> inUse.add(path));
            }
        }
        return inUse;
    }

    Set<String> keysOfOthers(Set<Path> own) {
        return others(own).map(Other::key).collect(Collectors.toSet());
    }

    /** The key's sandboxes in other processes, as far as their bubblewrap processes can be seen from here. */
    List<Other> visibleOthers(String key, Set<Path> own) {
        return others(own)
                .filter(other -> other.key().equals(key) && other.isVisible())
                .toList();
    }

    /** Whether another process has a sandbox with no owner file: it is still starting, or is the first release's. */
    boolean hasUnannounced(Set<Path> own) {
        return clearAbandoned(own).stream().anyMatch(path -> Files.notExists(path.resolve(OWNER_FILE)));
    }

    /** Ends every process of the key's sandboxes in other processes, and waits until they are gone. */
    void endOthers(String key, Set<Path> own) {
        others(own).filter(other -> other.key().equals(key)).forEach(other -> {
            long start = System.nanoTime();
            while (other.mayBeRunning()) {
                if (!other.isVisible() || System.nanoTime() - start > END_TIMEOUT.toNanos()) {
                    throw new MikanException(
                            Kind.CONFLICT,
                            "The sandbox " + key
                                    + " runs in another mikan process, and could not be ended from here. Do this through that process, or stop it.");
                }
                // Its child is the sandbox's init, whose end the kernel reports only after the end of all the rest.
                ProcessHandle.of(other.pid())
                        .ifPresent(outer -> HostProcesses.children(outer).forEach(ProcessHandle::destroyForcibly));
                LockSupport.parkNanos(END_POLL.toNanos());
            }
        });
    }

    private Stream<Other> others(Set<Path> own) {
        return clearAbandoned(own).stream()
                .flatMap(path -> owner(path).stream())
                .filter(Other::mayBeRunning);
    }

    private static Optional<Other> owner(Path directory) {
        String run = String.valueOf(directory.getFileName());
        return PrivateFiles.read(directory.resolve(OWNER_FILE))
                .map(content -> new String(content, UTF_8).split(" ", -1))
                .filter(words -> words.length == 4)
                .map(words -> new Other(words[0], run, Long.parseLong(words[1]), words[2], words[3]));
    }

    /** In the kernel's ticks since boot. Nothing if the process has ended, also if it is not yet reaped. */
    private static Optional<String> startTime(long pid) {
        List<String> fields = HostProcesses.stat(pid);
        return fields.size() > 19 && !fields.getFirst().equals("Z") ? Optional.of(fields.get(19)) : Optional.empty();
    }

    private static String pidNamespace() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString();
        } catch (IOException e) {
            throw PrivateFiles.failure("read", Path.of("/proc/self/ns/pid"), e);
        }
    }
}
