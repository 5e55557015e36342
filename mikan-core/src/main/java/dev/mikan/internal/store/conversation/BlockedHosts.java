package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Locks;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The hosts that the gateway last refused to one conversation. They are in a file, because the process that refuses a
 * host need not be the one whose command asked for it. The file is not synced, so a line that a crash tore is skipped.
 */
public final class BlockedHosts {
    public static final int MAX_ENTRIES = 100;

    /**
     * One host and port, and its refusals.
     *
     * @param host masked, and one line with no tab
     * @param why the reason for the latest refusal
     * @param serial higher for each later refusal
     */
    public record Entry(String host, int port, Refusal why, long count, Instant last, long serial) {
        private boolean isAbout(Entry other) {
            return host.equals(other.host) && port == other.port;
        }

        private String format() {
            return serial + "\t" + last.toEpochMilli() + "\t" + count + "\t" + why + "\t" + port + "\t" + host + "\n";
        }

        private static Optional<Entry> parse(String line) {
            String[] parts = line.split("\t", -1);
            try {
                return parts.length != 6
                        ? Optional.empty()
                        : Optional.of(new Entry(
                                parts[5],
                                Integer.parseInt(parts[4]),
                                Refusal.valueOf(parts[3]),
                                Long.parseLong(parts[2]),
                                Instant.ofEpochMilli(Long.parseLong(parts[1])),
                                Long.parseLong(parts[0])));
            } catch (IllegalArgumentException e) {
                return Optional.empty();
            }
        }
    }

    private final Path file;
    private final Locks locks;
    private final String lockName;

    BlockedHosts(Path file, Locks locks, String key) {
        this.file = file;
        this.locks = locks;
        this.lockName = "blocked:" + key;
    }

    /** The latest first. */
    public List<Entry> read() {
        return PrivateFiles.read(file).stream()
                .flatMap(content -> new String(content, UTF_8).lines())
                .flatMap(line -> Entry.parse(line).stream())
                .toList();
    }

    /** Adds refusals, the oldest first, to the counts of their hosts. It gives them their serials. */
    public void add(List<Entry> refusals) {
        locks.run(lockName, () -> {
            var entries = new ArrayList<>(read());
            // Never below the time, so that serials go on rising after a purge has deleted the file.
            long serial = Math.max(entries.isEmpty() ? 0 : entries.getFirst().serial(), System.currentTimeMillis());
            for (Entry added : refusals) {
                long before = entries.stream()
                        .filter(added::isAbout)
                        .mapToLong(Entry::count)
                        .sum();
                entries.removeIf(added::isAbout);
                entries.addFirst(new Entry(
                        added.host(), added.port(), added.why(), before + added.count(), added.last(), ++serial));
            }
            PrivateFiles.replaceUnsynced(
                    file, entries.stream().limit(MAX_ENTRIES).map(Entry::format).collect(Collectors.joining()));
        });
    }

    void delete() {
        PrivateFiles.delete(file);
    }
}
