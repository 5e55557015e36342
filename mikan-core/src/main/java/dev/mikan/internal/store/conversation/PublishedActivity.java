package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Activity;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.Locks.Held;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What each mikan process runs, for the others to read: a file in {@code STATE/activity/OWNER} for each command and terminal.
 * The owner holds the lock {@code activity:OWNER}, so a directory whose lock is free was left by a process that was killed.
 */
public final class PublishedActivity {
    private final StateDirectory state;
    private final Path root;
    private @Nullable String owner;
    private @Nullable Held lock;

    public PublishedActivity(StateDirectory state) {
        this.state = state;
        this.root = state.root().resolve("activity");
    }

    /** This process's name among the {@link #liveOwners}, which it joins now if it has not yet. */
    public synchronized String owner() {
        String name = owner;
        if (name == null) {
            var unused = liveOwners();
            name = Hex.random(8);
            lock = state.locks().exclusive("activity:" + name);
            owner = name;
        }
        PrivateFiles.createDirectories(root.resolve(name));
        return name;
    }

    public synchronized boolean isOwner(String name) {
        return name.equals(owner);
    }

    /** Returns the file, which the caller deletes when the activity ends. */
    public Path publish(Activity activity) {
        Path file = root.resolve(owner()).resolve(Hex.random(8));
        PrivateFiles.replaceUnsynced(
                file,
                String.join(
                        "\n",
                        activity.conversation().value(),
                        activity.kind().name(),
                        activity.id(),
                        Long.toString(activity.started().toEpochMilli()),
                        activity.command()));
        return file;
    }

    /** What the other processes have published. */
    public List<Activity> ofOthers() {
        return liveOwners().stream()
                .filter(name -> !isOwner(name))
                .flatMap(name -> PrivateFiles.entries(root.resolve(name)).stream())
                .flatMap(file -> PrivateFiles.read(file).flatMap(PublishedActivity::parse).stream())
                .toList();
    }

    /** The owners whose processes still run. What the others left is deleted. */
    public Set<String> liveOwners() {
        var live = new HashSet<String>();
        List<Path> directories = PrivateFiles.entries(root);
        if (directories.isEmpty()) {
            return live;
        }
        // One at a time, since a reader that is trying a dead owner's lock would make it look alive to another.
        state.locks().run("activity", () -> {
            for (Path directory : directories) {
                String name = directory.getFileName().toString();
                try (Held abandoned = state.locks()
                        .tryExclusive("activity:" + name, Duration.ZERO)
                        .orElse(null)) {
                    if (abandoned == null) {
                        live.add(name);
                    } else if (name.matches("[0-9a-f]{16}") && Files.isDirectory(directory)) {
                        PrivateFiles.delete(directory);
                    }
                }
            }
        });
        return live;
    }

    public synchronized void close() {
        try (Held held = lock) {
            if (owner != null) {
                PrivateFiles.delete(root.resolve(owner));
            }
        } catch (MikanException e) {
            // The next reader deletes it.
        }
    }

    private static Optional<Activity> parse(byte[] content) {
        String[] lines = new String(content, UTF_8).split("\n", 5);
        try {
            return lines.length < 5
                    ? Optional.empty()
                    : Optional.of(new Activity(
                            new ConversationId(lines[0]),
                            Activity.Kind.valueOf(lines[1]),
                            lines[2],
                            lines[4],
                            Instant.ofEpochMilli(Long.parseLong(lines[3]))));
        } catch (IllegalArgumentException | MikanException damagedOrNewer) {
            return Optional.empty();
        }
    }
}
