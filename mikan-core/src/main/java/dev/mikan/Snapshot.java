package dev.mikan;

import java.time.Instant;

/**
 * A saved state of one conversation.
 *
 * @param bytes the size of all that it holds. It takes less disk, because snapshots share what they have in common.
 * @param consistent false if files were being written while it was taken, so that it may mix several moments
 */
public record Snapshot(String name, Instant created, long bytes, boolean consistent) {}
