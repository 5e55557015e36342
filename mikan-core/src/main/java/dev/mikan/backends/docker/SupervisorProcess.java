package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.util.HostProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The helper that supervises one shell of a container, as this machine's {@code /proc} shows it.
 *
 * @param startTime tells it from a later process with the same id
 * @param cgroupEvents says whether the container is paused. It is absent with cgroup v1, where the process's state says so.
 */
record SupervisorProcess(long pid, String startTime, Optional<Path> cgroupEvents) {
    private static final int START_TIME_FIELD = 19;

    /**
     * Gives nothing unless this id belongs to a supervisor in that container. An id from the engine means nothing here if the
     * engine runs on another machine, in a virtual one, or in another PID namespace.
     */
    static Optional<SupervisorProcess> find(long pid, String containerId) {
        List<String> stat = HostProcesses.stat(pid);
        String cgroups = HostProcesses.read(pid, "cgroup");
        if (stat.size() <= START_TIME_FIELD
                || !cgroups.contains(containerId)
                || !HostProcesses.read(pid, "cmdline").startsWith(InstalledHelper.GUEST_PATH + "\0supervise\0")) {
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
