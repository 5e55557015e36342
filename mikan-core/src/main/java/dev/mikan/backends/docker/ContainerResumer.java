package dev.mikan.backends.docker;

import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.guest.shell.ResumeAttempts;
import dev.mikan.internal.guest.shell.ResumeScript;
import dev.mikan.internal.util.HostProcesses;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Continues a container's stopped processes.
 *
 * <p>An exec that is stopped while it starts holds a lock in the engine. Docker then still delivers input and signals
 * to the main process, so the script goes there. Podman does nothing with the container until that exec goes on, and
 * only the host can continue it.
 */
final class ContainerResumer implements ShellConnector.Resumer {
    private final Engine engine;
    private final Supplier<Optional<Container>> lastSeen;
    private final ShellConnector shells;
    private final ResumeAttempts scripts = new ResumeAttempts();

    ContainerResumer(Engine engine, Supplier<Optional<Container>> lastSeen, ShellConnector shells) {
        this.engine = engine;
        this.lastSeen = lastSeen;
        this.shells = shells;
    }

    /** Does not wait for the engine, which may not answer until a later call has continued an exec. */
    @Override
    public void resume(OptionalInt sessionToKill) throws IOException {
        String id = lastSeen.get()
                .orElseThrow(() -> new IOException("its container is gone."))
                .id();
        HostProcesses.resume(stoppedExecs(id));
        scripts.start(session -> sendScript(id, session), sessionToKill);
    }

    private void sendScript(String id, OptionalInt sessionToKill) throws IOException {
        if (engine.podman()) {
            ResumeScript.runInNewShell(shells, sessionToKill);
        } else {
            ResumeScript.sendToRunningShell(receiver -> engine.attachStdin(id, receiver), sessionToKill);
            engine.post("/containers/" + id + "/kill?signal=CONT", null);
        }
    }

    /**
     * The runtime's stopped processes in the container. There are none to see if the engine is in a virtual machine.
     * They are found by PID namespace too, because an exec enters that before it joins the cgroup.
     */
    private static List<ProcessHandle> stoppedExecs(String id) {
        List<ProcessHandle> stopped = ProcessHandle.allProcesses()
                .filter(HostProcesses::isStopped)
                .filter(process -> HostProcesses.read(process.pid(), "comm").matches("(?s)(runc:\\[|crun).*"))
                .toList();
        if (stopped.isEmpty()) {
            return stopped;
        }
        Set<Path> namespaces = ProcessHandle.allProcesses()
                .filter(process -> inCgroup(process, id))
                .flatMap(process -> HostProcesses.pidNamespace(process).stream())
                .collect(Collectors.toSet());
        return stopped.stream()
                .filter(process -> HostProcesses.read(process.pid(), "cgroup").contains(id)
                        || HostProcesses.pidNamespace(process)
                                .filter(namespaces::contains)
                                .isPresent())
                .toList();
    }

    /** Podman's monitor, conmon, runs outside the container, in a cgroup that may be named after it too. */
    private static boolean inCgroup(ProcessHandle process, String id) {
        String cgroups = HostProcesses.read(process.pid(), "cgroup");
        return cgroups.contains(id) && !cgroups.contains("conmon");
    }
}
