package dev.mikan.internal.store.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.DateTimeException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One conversation's directory of snapshots. Whoever changes it holds the conversation's transition lock.
 *
 * <p>A snapshot exists once the file {@code list} names it. A restore has happened once the file {@code restore} exists,
 * which is the next list. Ending a restore and deleting a snapshot need no free space.
 */
public final class StoredSnapshots {
    static final String MANIFEST = ".manifest";

    /** Begins the line of {@code restore} that names the system to use. In {@code list} it means nothing. */
    private static final String SYSTEM = "# system ";

    private final Path directory;
    private final Path list;
    private final Path restore;
    private final Path unfinished;

    public StoredSnapshots(Path directory) {
        this.directory = directory;
        this.list = directory.resolve("list");
        this.restore = directory.resolve("restore");
        this.unfinished = directory.resolve("unfinished");
    }

    public Path directory() {
        return directory;
    }

    /** Oldest first. It needs no lock. */
    public List<SavedState> list() {
        try {
            return text(restore).or(() -> text(list)).stream()
                    .flatMap(String::lines)
                    .filter(line -> !line.startsWith(SYSTEM) && !line.isBlank())
                    .map(SavedState::parse)
                    .filter(saved -> !Files.notExists(manifest(saved.id())))
                    .toList();
        } catch (IllegalArgumentException | DateTimeException e) {
            throw new MikanException(
                    MikanException.Kind.STORAGE,
                    Text.line(list.toString())
                            + " is damaged. Restore it from a backup, or take out the damaged line and lose that snapshot.",
                    e);
        }
    }

    /** Replaces the list. What it names must have been committed. */
    public void writeList(List<SavedState> all) throws IOException {
        write(list, "", all);
    }

    /** Deletes a snapshot at once. Its chunks stay until {@link #collectGarbage}. */
    public void delete(SavedState saved) throws IOException {
        Files.delete(manifest(saved.id()));
        syncDirectory();
    }

    /** Decides a restore. From now on it can only be finished. {@code system} is empty for none. */
    public void commitRestore(List<SavedState> all, String system) throws IOException {
        write(restore, SYSTEM + system + "\n", all);
    }

    /** What {@link #commitRestore} was given as the system, if that restore has not been finished. */
    public Optional<String> committedRestore() {
        return text(restore).map(text -> text.lines().findFirst().orElse("").replace(SYSTEM, ""));
    }

    public void finishRestore() throws IOException {
        Files.move(restore, list, StandardCopyOption.ATOMIC_MOVE);
        syncDirectory();
    }

    /** Notes that work begins which could leave something behind. */
    public void markUnfinished(String note) {
        PrivateFiles.write(unfinished, note.getBytes(UTF_8));
    }

    public Optional<String> unfinished() {
        return text(unfinished);
    }

    public void markFinished() {
        PrivateFiles.delete(unfinished);
        // That fails unless it is empty.
        var unused = directory.toFile().delete();
    }

    public NewFile newManifest(String id) throws IOException {
        return new NewFile(manifest(id));
    }

    public Manifest openManifest(String id, long checksum) throws IOException {
        return Manifest.open(manifest(id), checksum);
    }

    public ChunkWriter writeChunks() {
        return new ChunkWriter(directory);
    }

    public ChunkReader readChunks() {
        return new ChunkReader(directory);
    }

    /** Deletes all that no listed snapshot needs. */
    public void collectGarbage() throws IOException {
        List<SavedState> kept = list();
        Garbage.collect(this, kept);
        if (kept.isEmpty()) {
            Files.deleteIfExists(list);
        } else {
            writeList(kept);
        }
    }

    private Path manifest(String id) {
        return directory.resolve(id + MANIFEST);
    }

    private void write(Path file, String head, List<SavedState> all) throws IOException {
        // So that the names of new packs and manifests are on disk before a list that needs them.
        syncDirectory();
        String lines = all.stream().map(saved -> saved.format() + "\n").collect(Collectors.joining());
        PrivateFiles.write(file, (head + lines).getBytes(UTF_8));
    }

    private void syncDirectory() throws IOException {
        try (var channel = FileChannel.open(directory)) {
            channel.force(true);
        }
    }

    private static Optional<String> text(Path file) {
        return PrivateFiles.read(file).map(bytes -> new String(bytes, UTF_8));
    }
}
