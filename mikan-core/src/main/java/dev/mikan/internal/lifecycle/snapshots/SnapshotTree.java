package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.internal.store.state.StagingNames;
import dev.mikan.spi.FileAccess;

/** The trees of a snapshot, in the order in which a manifest holds them. */
enum SnapshotTree {
    DIRECTORY("the directory", ""),
    HOME("the home", ".mikan");

    final String label;

    /** mikan's own entry at the top, with jobs and copies of credentials. It is not saved, and a restore leaves it. */
    final String own;

    SnapshotTree(String label, String own) {
        this.label = label;
        this.own = own;
    }

    StagingNames staging(String key) {
        return this == HOME ? StagingNames.ofHome(key) : StagingNames.ofDirectory(key);
    }

    FileAccess.Place in(FileAccess access) {
        return this == HOME ? access.home() : access.directory();
    }
}
