package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.util.HostProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The helper that supervises one shell of a container, as this machine's {@code /proc} shows it.
 *
 * @param startTime tells it from a later process with the same id
 * @param cgroupEvents says whether the container is paused. It is absent with cgroup v1, where the process's state says so.
 */
record SupervisorProcess(long pid, String startTime, Optional<Path> cgroupEvents) {
    private static final int START_TIME_FIELD = 19;

    /** In {@code /proc/PID/status}, a process's id in the namespace around its container's, which is the engine's. */
    private static final Pattern ENGINE_PID = Pattern.compile("(?m)^NSpid:.*\\t(\\d+)\\t\\d+$");

    /**
     * Finds it by the id that the engine gives. That is its id here too, unless the engine has a PID namespace of its own. An
     * engine on another machine, or in a virtual one, has no process here.
     */
    static Optional<SupervisorProcess> find(long enginePid, String containerId) {
        Predicate<Long> isIt = pid -> {
            Matcher id = ENGINE_PID.matcher(HostProcesses.read(pid, "status"));
            return id.find() && Long.parseLong(id.group(1)) == enginePid;
        };
        return Optional.of(enginePid)
                .filter(isIt)
                .flatMap(pid -> at(pid, containerId))
                .or(() -> HostProcesses.ids().stream()
                        .filter(isIt)
                        .flatMap(pid -> at(pid, containerId).stream())
                        .findFirst());
    }

    private static boolean isSupervisor(long pid) {
        return HostProcesses.read(pid, "cmdline").startsWith(InstalledHelper.GUEST_PATH + "\0supervise\0");
    }

    /** Gives nothing unless this process is a supervisor in that container. */
    static Optional<SupervisorProcess> at(long pid, String containerId) {
        List<String> stat = HostProcesses.stat(pid);
        String cgroups = HostProcesses.read(pid, "cgroup");
        // The command line is read last, because a process can make that read wait.
        if (stat.size() <= START_TIME_FIELD || !cgroups.contains(containerId) || !isSupervisor(pid)) {
            return Optional.empty();
        }
        Optional<Path> events = cgroups.contains(":freezer:")
                ? Optional.empty()
                : cgroups.lines()
                        .filter(line -> line.startsWith("0::"))
                        .map(line -> Path.of("/sys/fs/cgroup", line.substring(3), "cgroup.events"))
                        .findFirst();
        return Optional.of(new SupervisorProcess(pid, stat.get(START_TIME_FIELD), events));
    }

    /** Whether it sleeps. One that is being killed, or is stopped or paused, does not count. */
    boolean isWaiting() {
        List<String> stat = HostProcesses.stat(pid);
        return stat.size() > START_TIME_FIELD
                && stat.getFirst().equals("S")
                && stat.get(START_TIME_FIELD).equals(startTime)
                && cgroupEvents.map(SupervisorProcess::isThawed).orElse(true);
    }

    private static boolean isThawed(Path events) {
        try {
            return Files.readString(events, UTF_8).contains("frozen 0");
        } catch (IOException goneOrOutOfSight) {
            return false;
        }
    }
}
