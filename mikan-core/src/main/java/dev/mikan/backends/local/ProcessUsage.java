package dev.mikan.backends.local;

import dev.mikan.Usage;
import dev.mikan.internal.util.HostProcesses;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Measures a sandbox that has no cgroup, by its processes. */
final class ProcessUsage {
    private static final Duration SAMPLE = Duration.ofMillis(500);

    /** The unit of the times in {@code /proc}, which is fixed. */
    private static final double TICKS_PER_SECOND = 100;

    private static final Pattern MEMORY = Pattern.compile("^Pss: +(\\d{1,15}) kB", Pattern.MULTILINE);

    private ProcessUsage() {}

    static Usage measure(Jail jail) {
        long start = System.nanoTime();
        long before = jail.processes().stream().mapToLong(ProcessUsage::ticks).sum();
        LockSupport.parkNanos(SAMPLE.toNanos());
        List<ProcessHandle> processes = jail.processes();
        long used =
                Math.max(0, processes.stream().mapToLong(ProcessUsage::ticks).sum() - before);
        double seconds = (System.nanoTime() - start) / 1e9;
        return new Usage(
                used / TICKS_PER_SECOND / seconds,
                processes.stream().mapToLong(ProcessUsage::memory).sum());
    }

    /** Its own time and that of the children it has reaped, so the sum does not drop when a process ends. */
    private static long ticks(ProcessHandle process) {
        return HostProcesses.stat(process.pid()).stream()
                .skip(11)
                .limit(4)
                .mapToLong(Long::parseLong)
                .sum();
    }

    private static long memory(ProcessHandle process) {
        Matcher share = MEMORY.matcher(HostProcesses.read(process.pid(), "smaps_rollup"));
        return share.find() ? Long.parseLong(share.group(1)) << 10 : 0;
    }
}
