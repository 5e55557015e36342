package dev.mikan;

/** What a running sandbox uses now. One busy core is 1.0 {@code cpus}. */
public record Usage(double cpus, long memoryBytes) {}
