package dev.mikan;

/**
 * What {@link Jobs#read} gave. Offsets count all that the job has written, whether it is kept or not.
 *
 * @param start the offset of the first byte given
 * @param next the offset after the last byte given
 * @param gapStart the offset of the first byte that was dropped, past {@code sandbox.jobOutput}
 * @param gapEnd the offset after the last byte that was dropped; {@code gapStart} if none was
 * @param files a shell pattern for the files in the sandbox that hold the output
 */
public record JobOutput(long start, long next, long gapStart, long gapEnd, String files) {}
