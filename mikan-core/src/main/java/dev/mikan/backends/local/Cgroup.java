package dev.mikan.backends.local;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** A control group of version 2, by its directory. */
record Cgroup(Path path) {
    static final Path ROOT = Path.of("/sys/fs/cgroup");

    private static final Duration SAMPLE = Duration.ofMillis(500);

    /** Empty if the process has ended, or this machine does not use version 2 alone. */
    static Optional<Cgroup> of(long pid) {
        return HostProcesses.read(pid, "cgroup")
                .lines()
                .filter(line -> line.startsWith("0::/") && !line.startsWith("0::/.."))
                .findFirst()
                .map(line -> new Cgroup(ROOT.resolve(line.substring("0::/".length()))))
                .filter(group -> Files.exists(group.path.resolve("cgroup.controllers")));
    }

    String name() {
        return String.valueOf(path.getFileName());
    }

    Cgroup child(String name) {
        return new Cgroup(path.resolve(name));
    }

    Cgroup parent() {
        return new Cgroup(path.resolve("..").normalize());
    }

    /** Empty if the group or the file is not there. */
    String read(String file) {
        try {
            return Files.readString(path.resolve(file)).strip();
        } catch (IOException gone) {
            return "";
        }
    }

    void write(String file, Object value) throws IOException {
        Files.writeString(path.resolve(file), value.toString(), StandardOpenOption.WRITE);
    }

    /** A number from a file of {@code NAME NUMBER} lines, or 0. */
    private long counter(String file, String name) {
        return read(file)
                .lines()
                .filter(line -> line.startsWith(name + " "))
                .mapToLong(line -> Long.parseLong(line.substring(name.length() + 1)))
                .findFirst()
                .orElse(0);
    }

    List<String> processes() {
        return read("cgroup.procs").lines().toList();
    }

    Limits limits() {
        return CgroupLimits.parse(read("cpu.max") + " " + read("memory.max")).orElse(Limits.NONE);
    }

    /** Changes the limits, or leaves the old ones. */
    void setLimits(Limits limits) {
        Limits before = limits();
        CgroupLimits.checkRoom(before, limits, this::memoryInUse);
        try {
            apply(limits);
        } catch (IOException e) {
            try {
                apply(before);
            } catch (IOException again) {
                e.addSuppressed(again);
            }
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "Could not give the sandbox " + limits + ": " + Text.clause(e) + ". Run mikan doctor.",
                    e);
        }
    }

    private void apply(Limits limits) throws IOException {
        boolean memory = limits.memoryBytes().isPresent();
        write("cpu.max", (limits.cpus().isPresent() ? CgroupLimits.quota(limits) : "max") + " " + CgroupLimits.PERIOD);
        // The file is missing where the kernel has no swap, or does not count it.
        if (Files.exists(path.resolve("memory.swap.max"))) {
            write("memory.swap.max", memory ? 0 : "max");
        }
        write("memory.max", memory ? limits.memoryBytes().getAsLong() : "max");
    }

    /** Without the file cache, which the kernel can drop. */
    private long memoryInUse() {
        String current = read("memory.current");
        long cache = counter("memory.stat", "inactive_file")
                + counter("memory.stat", "active_file")
                + counter("memory.stat", "slab_reclaimable");
        return current.isEmpty() ? 0 : Math.max(0, Long.parseLong(current) - cache);
    }

    Usage measure() {
        long start = System.nanoTime();
        long before = counter("cpu.stat", "usage_usec");
        LockSupport.parkNanos(SAMPLE.toNanos());
        long used = Math.max(0, counter("cpu.stat", "usage_usec") - before);
        return new Usage(used * 1000.0 / (System.nanoTime() - start), memoryInUse());
    }

    /** How many processes the kernel has killed here for lack of memory. */
    long memoryKills() {
        return counter("memory.events", "oom_kill");
    }

    /** Does nothing while it has processes. */
    void remove() {
        var unused = path.toFile().delete();
    }
}
