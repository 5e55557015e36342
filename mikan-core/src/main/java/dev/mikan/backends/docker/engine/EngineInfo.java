package dev.mikan.backends.docker.engine;

import dev.mikan.internal.util.JsonValue;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The parts of the engine's {@code /info} that mikan uses.
 *
 * @param rootless whether a container's root is the user who runs the engine
 * @param linuxDesktop whether it is Docker Desktop for Linux, whose containers see that user's files as root's too
 * @param remapsUsers whether a container's uids map to other uids on the host, as with Docker's {@code userns-remap}
 */
public record EngineInfo(
        String release,
        String cgroupVersion,
        long cpus,
        long memoryBytes,
        boolean limitsCpu,
        boolean limitsMemory,
        boolean limitsSwap,
        boolean limitsProcesses,
        boolean rootless,
        boolean linuxDesktop,
        boolean remapsUsers,
        boolean selinux,
        String defaultRuntime,
        Set<String> runtimes) {
    /** Whether, in a container, the files of mikan's user belong to root. */
    public boolean mapsUserToRoot() {
        return rootless || linuxDesktop;
    }

    /** Under WSL, mikan runs on Linux too, but there Docker Desktop keeps the owners of files. */
    public static boolean isLinuxDesktop(JsonValue info, String system) {
        return system.equals("Linux")
                && info.text("OperatingSystem").equals("Docker Desktop")
                && !info.text("KernelVersion").contains("microsoft");
    }

    /** Reads the reply to {@code /info}. */
    public static EngineInfo of(JsonValue info, boolean podman) {
        Set<String> security = info.items("SecurityOptions").stream()
                .map(option -> option.text().split(",", 2)[0])
                .collect(Collectors.toSet());
        boolean rootless = security.contains("name=rootless") || info.flag("Rootless");
        String cgroups = info.text("CgroupVersion").isEmpty() ? "1" : info.text("CgroupVersion");
        boolean hasCgroups = !info.text("CgroupDriver").equals("none") && !(rootless && cgroups.equals("1"));
        // Podman's flags describe cgroup v1 only. On v2 it refuses a limit that it cannot set.
        Predicate<String> can = flag -> hasCgroups && (info.flag(flag) || (podman && cgroups.equals("2")));
        return new EngineInfo(
                info.text("ServerVersion"),
                cgroups,
                info.number("NCPU"),
                info.number("MemTotal"),
                can.test("CpuCfsQuota"),
                can.test("MemoryLimit"),
                can.test("SwapLimit"),
                can.test("PidsLimit"),
                rootless,
                isLinuxDesktop(info, System.getProperty("os.name", "")),
                security.contains("name=userns"),
                security.contains("name=selinux"),
                info.text("DefaultRuntime"),
                Set.copyOf(info.at("Runtimes").fields().keySet()));
    }
}
