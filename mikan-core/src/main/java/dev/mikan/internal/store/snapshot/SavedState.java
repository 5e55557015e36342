package dev.mikan.internal.store.snapshot;

import dev.mikan.Snapshot;
import java.time.Instant;

/**
 * A snapshot, with what is needed to find its parts.
 *
 * @param id names its manifest, and its system in the engine
 * @param checksum the manifest's CRC-32C
 * @param hasSystem whether the engine holds a container's file system for it
 */
public record SavedState(Snapshot snapshot, String id, long checksum, boolean hasSystem) {
    public String name() {
        return snapshot.name();
    }

    String format() {
        return String.join(
                " ",
                name(),
                id,
                snapshot.created().toString(),
                String.valueOf(snapshot.bytes()),
                snapshot.consistent() ? "consistent" : "unsettled",
                Long.toHexString(checksum),
                hasSystem ? "system" : "files");
    }

    static SavedState parse(String line) {
        String[] words = line.split(" ", -1);
        if (words.length != 7 || !words[1].matches("[0-9a-f]+")) {
            throw new IllegalArgumentException("not a snapshot's line");
        }
        return new SavedState(
                new Snapshot(
                        words[0], Instant.parse(words[2]), Long.parseLong(words[3]), words[4].equals("consistent")),
                words[1],
                Long.parseLong(words[5], 16),
                words[6].equals("system"));
    }
}
