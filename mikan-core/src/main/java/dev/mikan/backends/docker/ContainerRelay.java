package dev.mikan.backends.docker;

import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Starts the helper of the filtered network in one container.
 *
 * @param lastSeen makes no call and may be out of date
 * @param lookUp is asked when it was
 */
record ContainerRelay(Engine engine, Supplier<Optional<Container>> lastSeen, Supplier<Optional<Container>> lookUp)
        implements RelayConnector {
    /** The helper has no capability to listen on low ports. Without {@code ::1}, some servers in the sandbox do not start. */
    static final Map<String, String> SYSCTLS =
            Map.of("net.ipv4.ip_unprivileged_port_start", "0", "net.ipv6.conf.all.disable_ipv6", "0");

    /**
     * What a filtered container mounts. Podman ignores a request for another name server, so that is a mount too.
     *
     * @param canInstall whether commands can install packages. A mount over the system's roots would then break the
     *     installation of ca-certificates, which replaces that file.
     */
    static List<Mount> mounts(Path stateDirectory, boolean canInstall) {
        Path files = NetworkFiles.hostDirectory(stateDirectory);
        var mounts = new ArrayList<>(List.of(
                new Mount(files, NetworkFiles.GUEST_DIRECTORY, true),
                new Mount(files.resolve(NetworkFiles.RESOLV_CONF), "/etc/resolv.conf", true)));
        if (!canInstall) {
            mounts.add(new Mount(files.resolve(NetworkFiles.BUNDLE), NetworkFiles.SYSTEM_BUNDLE, true));
        }
        return mounts;
    }

    static ShellConnector.Channel exec(Engine engine, String id, ShellConnector.Receiver receiver) {
        return engine.exec(id, List.of("sh", "-c", NetworkFiles.relayScript()), receiver);
    }

    @Override
    public ShellConnector.Channel open(ShellConnector.Receiver receiver) throws IOException {
        try {
            Optional<Container> known = lastSeen.get().filter(ContainerRelay::isReady);
            if (known.isPresent()) {
                try {
                    return exec(engine, known.get().id(), receiver);
                } catch (EngineException e) {
                    if (e.status() == 0) {
                        throw e;
                    }
                }
            }
            Container now = lookUp.get()
                    .filter(ContainerRelay::isReady)
                    .orElseThrow(() -> new IOException("it has no running container with a filtered network"));
            return exec(engine, now.id(), receiver);
        } catch (EngineException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private static boolean isReady(Container container) {
        return container.running() && container.label(Labels.NETWORK).equals(ContainerConfig.FILTERED);
    }
}
