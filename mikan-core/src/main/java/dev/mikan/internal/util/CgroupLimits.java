package dev.mikan.internal.util;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.LongSupplier;

/** Limits as the kernel counts them, for the modes whose sandboxes have a cgroup. */
public final class CgroupLimits {
    /** Of a CPU quota, in microseconds. */
    public static final long PERIOD = 100_000;

    /** More than any {@link Limits} can ask for, so it stands for no limit. */
    public static final long ENDLESS_QUOTA = 200_000 * PERIOD;

    /** The processes and threads that one sandbox may have. */
    public static final int MAX_PROCESSES = 1024;

    private static final long UNLIMITED_FROM = 1L << 60;

    private CgroupLimits() {}

    /** A limit below mikan's minimum is reported as that minimum. */
    public static Limits of(long quota, long period, long memory) {
        Limits limits = Limits.NONE;
        if (quota > 0 && quota < ENDLESS_QUOTA) {
            limits = limits.withCpus(
                    Math.clamp((double) quota / (period > 0 ? period : PERIOD), Limits.MIN_CPUS, 100_000));
        }
        return memory > 0 && memory < UNLIMITED_FROM
                ? limits.withMemoryBytes(Math.max(memory, Limits.MIN_MEMORY_BYTES))
                : limits;
    }

    /** Reads {@code QUOTA PERIOD MEMORY}, where no limit is {@code max} or -1. */
    public static Optional<Limits> parse(String text) {
        try {
            long[] numbers = Arrays.stream(text.strip().split(" ", -1))
                    .mapToLong(word -> word.equals("max") ? -1 : Long.parseLong(word))
                    .toArray();
            return numbers.length == 3 ? Optional.of(of(numbers[0], numbers[1], numbers[2])) : Optional.empty();
        } catch (NumberFormatException e) {
            return Optional.empty();
        }
    }

    /** It is -1 for no limit. */
    public static long quota(Limits limits) {
        return limits.cpus().isPresent() ? Math.round(limits.cpus().getAsDouble() * PERIOD) : -1;
    }

    /** Refuses to lower the memory limit below what is in use. Version 2 of cgroups would kill processes to obey. */
    public static void checkRoom(Limits before, Limits after, LongSupplier bytesInUse) {
        long wanted = after.memoryBytes().orElse(Long.MAX_VALUE);
        if (wanted >= before.memoryBytes().orElse(Long.MAX_VALUE)) {
            return;
        }
        long used = bytesInUse.getAsLong();
        if (used >= wanted) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "Could not give the sandbox " + after + ": it uses " + Limits.formatMemory(used)
                            + " now. First end some of its processes or stop it.");
        }
    }
}
