package dev.mikan;

import java.time.Instant;

/**
 * The disk that one conversation took when it was last measured.
 *
 * @param systemBytes the changes to its container's own file system
 */
public record DiskUse(long directoryBytes, long homeBytes, long snapshotBytes, long systemBytes, Instant measured) {
    /** What {@code sandbox.disk} limits. */
    public long totalBytes() {
        return directoryBytes + homeBytes + snapshotBytes + systemBytes;
    }
}
