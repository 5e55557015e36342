package dev.mikan.backends.docker;

import static dev.mikan.internal.util.CgroupLimits.PERIOD;
import static dev.mikan.internal.util.CgroupLimits.quota;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.JsonValue;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Sets and reports containers' limits.
 *
 * <p>CPU is set as a quota, because a quota can be removed again and {@code NanoCpus} cannot. Podman before 5.1 applies
 * an update but still reports the old limits, so for Podman each update is also written to {@code limits/KEY}. That
 * file names the container and its start time, and is ignored after a restart.
 */
final class ContainerLimits {

    /** An update cannot take a memory limit away. This is the kernel's own value for having none. */
    private static final long NO_MEMORY_LIMIT = Long.MAX_VALUE & -4096L;

    private static final Duration SAMPLE_GAP = Duration.ofMillis(500);

    private final Engine engine;
    private final Path recordsDirectory;

    ContainerLimits(Engine engine, Path recordsDirectory) {
        this.engine = engine;
        this.recordsDirectory = recordsDirectory;
    }

    /** The part of {@code HostConfig} for a new container. */
    static Map<String, Object> atCreation(Limits limits) {
        var fields = new HashMap<String, Object>();
        if (limits.cpus().isPresent()) {
            fields.putAll(Map.of("CpuQuota", quota(limits), "CpuPeriod", PERIOD));
        }
        limits.memoryBytes().ifPresent(bytes -> fields.putAll(Map.of("Memory", bytes, "MemorySwap", bytes)));
        return fields;
    }

    /** Refuses limits that the engine would ignore with only a warning. */
    static void checkEnforced(EngineInfo info, Limits limits) {
        var missing = new ArrayList<String>();
        if (!info.limitsProcesses()) {
            missing.add("the number of processes");
        }
        if (limits.cpus().isPresent() && !info.limitsCpu()) {
            missing.add("CPU");
        }
        if (limits.memoryBytes().isPresent() && !info.limitsMemory()) {
            missing.add("memory");
        }
        if (!missing.isEmpty()) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "The container engine cannot limit " + String.join(" or ", missing) + ". " + advice(info));
        }
    }

    /** How to let an engine enforce limits. */
    static String advice(EngineInfo info) {
        return info.rootless()
                ? "A rootless engine needs cgroup v2, and systemd's Delegate=cpu memory pids for user@.service. Start it in a systemd session, as with: systemctl --user start podman.socket"
                : "Enable the cpu, memory and pids cgroup controllers in the kernel that it runs on.";
    }

    /** What a running container's cgroup holds. */
    Limits inForce(Container container) {
        if (!engine.podman() || !container.running()) {
            return container.limits();
        }
        String run = runId(container);
        return PrivateFiles.read(record(container.key()))
                .map(bytes -> new String(bytes, UTF_8))
                .filter(text -> text.startsWith(run))
                // A file with no numbers means that an update was interrupted, so read the cgroup itself.
                .flatMap(
                        text -> CgroupLimits.parse(text.substring(run.length())).or(() -> readInside(container)))
                .orElse(container.limits());
    }

    private Optional<Limits> readInside(Container container) {
        return readCgroup(engine, container.id()).stream().findFirst().flatMap(CgroupLimits::parse);
    }

    private static List<String> readCgroup(Engine engine, String id) {
        String script =
                GuestScript.load(ContainerLimits.class, "cgroup-limits.sh").text();
        return OneShotExec.run(engine, id, script).lines().toList();
    }

    /**
     * Refuses a container that has just started, if its cgroup lacks the limits. Rootless Podman with no systemd session
     * accepts them and reports them, and sets none.
     */
    static void checkInCgroup(Engine engine, String id, Limits limits) {
        if (!engine.info().rootless()) {
            return;
        }
        List<String> found = readCgroup(engine, id);
        if (found.size() != 3
                || !CgroupLimits.parse(found.getFirst()).equals(Optional.of(limits))
                || !found.get(1).equals(String.valueOf(CgroupLimits.MAX_PROCESSES))) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "The container engine did not set the sandbox's limits: its cgroup does not hold them. "
                            + advice(engine.info()));
        }
    }

    /** Changes the limits, or leaves the old ones. Only Docker can do this for a stopped container. */
    void set(Container container, Limits limits) {
        Limits before = inForce(container);
        if (before.equals(limits)) {
            return;
        }
        checkEnforced(engine.info(), limits);
        CgroupLimits.checkRoom(before, limits, () -> container.running() ? memoryInUse(container.id()) : 0);
        try {
            apply(container, before, limits);
        } catch (EngineException e) {
            try {
                // Roll back: the engine may have applied the CPU limit or the memory limit alone.
                apply(container, limits, before);
            } catch (EngineException again) {
                e.addSuppressed(again);
            }
            throw e.explain(
                    "give " + container.name() + " " + limits,
                    "If it uses more memory than that now, end some of its processes or stop it.");
        }
    }

    private void apply(Container container, Limits from, Limits to) {
        boolean cpu = !from.cpus().equals(to.cpus());
        boolean memory = !from.memoryBytes().equals(to.memoryBytes());
        var body = new HashMap<String, Object>();
        if (!engine.podman()) {
            long bytes = to.memoryBytes().orElse(NO_MEMORY_LIMIT);
            body.putAll(cpu ? Map.of("CpuQuota", quota(to), "CpuPeriod", PERIOD) : Map.of());
            body.putAll(memory ? Map.of("Memory", bytes, "MemorySwap", bytes) : Map.of());
            engine.post(container.path() + "/update", body);
            return;
        }
        long bytes = to.memoryBytes().orElse(-1);
        // Under systemd, crun turns a quota of -1 into the smallest one, and ignores one of 0.
        long quota = to.cpus().isEmpty() && engine.info().cgroupVersion().equals("2")
                ? CgroupLimits.ENDLESS_QUOTA
                : quota(to);
        // Podman 5 removes any limit that the update leaves out.
        body.putAll(cpu || to.cpus().isPresent() ? Map.of("cpu", Map.of("quota", quota, "period", PERIOD)) : Map.of());
        body.putAll(memory || bytes > 0 ? Map.of("memory", Map.of("limit", bytes, "swap", bytes)) : Map.of());
        Path record = record(container.key());
        PrivateFiles.write(record, runId(container).getBytes(UTF_8));
        engine.post("/libpod" + container.path() + "/update", body);
        PrivateFiles.write(record, (runId(container) + quota(to) + " " + PERIOD + " " + bytes + "\n").getBytes(UTF_8));
    }

    /** Deletes the recorded limits of a container that has stopped. */
    void forget(String key) {
        PrivateFiles.delete(record(key));
    }

    private Path record(String key) {
        return recordsDirectory.resolve(key);
    }

    private static String runId(Container container) {
        return container.id() + " " + container.startedAt() + "\n";
    }

    /** Without the file cache, which the kernel drops to fit a lower limit. */
    private long memoryInUse(String id) {
        // On cgroup v2, Podman's statistics leave out the files in /dev/shm.
        List<String> inside =
                engine.podman() && engine.info().cgroupVersion().equals("2") ? readCgroup(engine, id) : List.of();
        if (inside.size() == 3 && inside.getLast().matches("\\d{1,18}")) {
            return Long.parseLong(inside.getLast());
        }
        try {
            JsonValue memory = engine.get(statsPath(id)).at("memory_stats");
            return memory.number("usage") - cache(memory, "inactive_file") - cache(memory, "active_file");
        } catch (EngineException e) {
            throw e.explain("measure the sandbox's memory", "Try again, or stop it.");
        }
    }

    private static String statsPath(String id) {
        return "/containers/" + id + "/stats?stream=false&one-shot=true";
    }

    /** Version 1 of cgroups has a second number, which includes the groups below. */
    private static long cache(JsonValue memory, String name) {
        JsonValue details = memory.at("stats");
        return details.number(details.fields().containsKey("total_" + name) ? "total_" + name : name);
    }

    /** Takes two samples, because the previous sample in a reply means different things on Podman and Docker. */
    Optional<Usage> usage(String id) {
        String path = statsPath(id);
        try {
            JsonValue first = engine.get(path);
            LockSupport.parkNanos(SAMPLE_GAP.toNanos());
            return usage(first, engine.get(path));
        } catch (EngineException e) {
            if (e.status() == 0) {
                throw e;
            }
            return Optional.empty();
        }
    }

    /** Leaves out the file cache that the kernel can drop, as {@code docker stats} does. */
    static Optional<Usage> usage(JsonValue first, JsonValue second) {
        long memory = second.number("memory_stats", "usage");
        if (memory == 0 || first.number("memory_stats", "usage") == 0) {
            return Optional.empty();
        }
        long cache = cache(second.at("memory_stats"), "inactive_file");
        long busy = second.number("cpu_stats", "cpu_usage", "total_usage")
                - first.number("cpu_stats", "cpu_usage", "total_usage");
        long elapsed = Duration.between(Instant.parse(first.text("read")), Instant.parse(second.text("read")))
                .toNanos();
        return Optional.of(new Usage(
                elapsed > 0 ? Math.max(0, (double) busy / elapsed) : 0, cache < memory ? memory - cache : memory));
    }
}
