package dev.mikan.app.wire;

import dev.mikan.Snapshot;

/** A snapshot as JSON, the same over HTTP and on the command line. */
public record SnapshotFields(String name, String created, long bytes, boolean consistent) {
    public static SnapshotFields of(Snapshot snapshot) {
        return new SnapshotFields(
                snapshot.name(), snapshot.created().toString(), snapshot.bytes(), snapshot.consistent());
    }
}
