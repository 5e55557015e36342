package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.Usage;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.JsonValue;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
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
    private static final long PERIOD = 100_000;

    /** An update cannot take a memory limit away. This is the kernel's own value for having none. */
    private static final long NO_MEMORY_LIMIT = Long.MAX_VALUE & -4096L;

    private static final long UNLIMITED_FROM = 1L << 60;
    private static final Duration SAMPLE_GAP = Duration.ofMillis(500);

    private final Engine engine;
    private final Path recordsDirectory;

    ContainerLimits(Engine engine, Path recordsDirectory) {
        this.engine = engine;
        this.recordsDirectory = recordsDirectory;
    }

    /** Converts an engine's or a cgroup's numbers. A limit below mikan's minimum is reported as that minimum. */
    static Limits limits(long quota, long period, long memory) {
        Limits limits = Limits.NONE;
        if (quota > 0) {
            limits = limits.withCpus(
                    Math.clamp((double) quota / (period > 0 ? period : PERIOD), Limits.MIN_CPUS, 100_000));
        }
        return memory > 0 && memory < UNLIMITED_FROM
                ? limits.withMemoryBytes(Math.max(memory, Limits.MIN_MEMORY_BYTES))
                : limits;
    }

    /** Reads what cgroup-limits.sh prints. */
    static Optional<Limits> parse(String text) {
        try {
            long[] numbers = Arrays.stream(text.strip().split(" ", -1))
                    .mapToLong(word -> word.equals("max") ? -1 : Long.parseLong(word))
                    .toArray();
            return numbers.length == 3 ? Optional.of(limits(numbers[0], numbers[1], numbers[2])) : Optional.empty();
        } catch (NumberFormatException e) {
            return Optional.empty();
        }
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

    private static long quota(Limits limits) {
        return limits.cpus().isPresent() ? Math.round(limits.cpus().getAsDouble() * PERIOD) : -1;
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
                ? "A rootless engine needs cgroup v2, and systemd's Delegate=cpu memory pids for user@.service."
                : "Enable the cpu, memory and pids cgroup controllers in the kernel that it runs on.";
    }

    /** What a running container's cgroup holds. */
    Limits inForce(Container container) {
        if (!engine.podman() || !container.running()) {
            return container.limits();
        }
        String run = runId(container);
        return PrivateFiles.read(record(container.label(Labels.KEY)))
                .map(bytes -> new String(bytes, UTF_8))
                .filter(text -> text.startsWith(run))
                // A file with no numbers means that an update was interrupted, so read the cgroup itself.
                .flatMap(text -> parse(text.substring(run.length())).or(() -> readInside(container)))
                .orElse(container.limits());
    }

    private Optional<Limits> readInside(Container container) {
        return parse(OneShotExec.run(
                engine,
                container.id(),
                GuestScript.load(ContainerLimits.class, "cgroup-limits.sh").text()));
    }

    /** Changes the limits, or leaves the old ones. Only Docker can do this for a stopped container. */
    void set(Container container, Limits limits) {
        Limits before = inForce(container);
        if (before.equals(limits)) {
            return;
        }
        checkEnforced(engine.info(), limits);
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
        // Podman 5 removes any limit that the update leaves out.
        body.putAll(
                cpu || to.cpus().isPresent() ? Map.of("cpu", Map.of("quota", quota(to), "period", PERIOD)) : Map.of());
        body.putAll(memory || bytes > 0 ? Map.of("memory", Map.of("limit", bytes, "swap", bytes)) : Map.of());
        Path record = record(container.label(Labels.KEY));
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

    /** Takes two samples, because the previous sample in a reply means different things on Podman and Docker. */
    Optional<Usage> usage(String id) {
        String path = "/containers/" + id + "/stats?stream=false&one-shot=true";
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
        JsonValue details = second.at("memory_stats", "stats");
        long cache = details.number(
                details.fields().containsKey("total_inactive_file") ? "total_inactive_file" : "inactive_file");
        long busy = second.number("cpu_stats", "cpu_usage", "total_usage")
                - first.number("cpu_stats", "cpu_usage", "total_usage");
        long elapsed = Duration.between(Instant.parse(first.text("read")), Instant.parse(second.text("read")))
                .toNanos();
        return Optional.of(new Usage(
                elapsed > 0 ? Math.max(0, (double) busy / elapsed) : 0, cache < memory ? memory - cache : memory));
    }
}
