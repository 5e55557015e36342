package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Job;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A conversation's jobs whose end has not been announced, a file for each. Of several processes that see an end, only one
 * can delete the file, and that one announces it.
 */
public final class StartedJobs {
    /**
     * A job that was started.
     *
     * @param place names the kind of sandbox that it runs in, since a conversation can have one in each mode
     * @param owner the {@link PublishedActivity#owner()} that started it
     * @param lasting whether it outlives that owner
     * @param command with vault values masked
     */
    public record Entry(String id, Instant started, String place, String owner, boolean lasting, String command) {
        /** An id can be used again, so the time must match too. */
        public boolean describes(Job job) {
            return job.id().equals(id) && job.started().equals(started);
        }
    }

    private final Path directory;

    StartedJobs(Path directory) {
        this.directory = directory;
    }

    /** A damaged file is deleted. */
    public List<Entry> read() {
        return !directory.toFile().exists()
                ? List.of()
                : PrivateFiles.entries(directory).stream()
                        .flatMap(file -> read(file).stream())
                        .toList();
    }

    public void add(Entry job) {
        PrivateFiles.createDirectories(directory);
        PrivateFiles.replaceUnsynced(
                file(job),
                String.join(
                        "\n",
                        job.id(),
                        Long.toString(job.started().toEpochMilli()),
                        job.place(),
                        job.owner(),
                        Boolean.toString(job.lasting()),
                        job.command()));
    }

    /** Returns whether this call was the one that removed it. */
    public boolean remove(Entry job) {
        return file(job).toFile().delete();
    }

    void delete() {
        PrivateFiles.delete(directory);
    }

    private Path file(Entry job) {
        return directory.resolve(Hex.sha256(job.id() + " " + job.started().toEpochMilli() + " " + job.owner())
                .substring(0, 16));
    }

    private Optional<Entry> read(Path file) {
        return PrivateFiles.read(file).flatMap(content -> {
            String[] lines = new String(content, UTF_8).split("\n", 6);
            if (lines.length == 6 && lines[1].matches("\\d{1,15}")) {
                Instant started = Instant.ofEpochMilli(Long.parseLong(lines[1]));
                var job = new Entry(lines[0], started, lines[2], lines[3], Boolean.parseBoolean(lines[4]), lines[5]);
                if (file(job).equals(file)) {
                    return Optional.of(job);
                }
            }
            PrivateFiles.delete(file);
            return Optional.empty();
        });
    }
}
