package dev.mikan.backends.docker;

import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.guest.relay.HelperLauncher;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Placement;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Reaches a conversation's files from a container of its own, since they may belong to users whose files mikan cannot read.
 * That container is new and has no network, so nothing that a sandbox changed runs in it.
 */
record ContainerFiles(Engine engine, ManagedContainers containers, String id, Placement placement)
        implements FileAccess {
    private static final String WORKSPACE = "/mikan-workspace";
    private static final String HOMES = "/mikan-homes";

    /** To read any file, to give new ones their owner and mode, and to learn whether a file is open for writing. */
    private static final List<String> CAPABILITIES = List.of("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "LEASE");

    static FileAccess open(Engine engine, ManagedContainers containers, Image image, MachineSpec spec, Path workspace) {
        Placement placement = spec.placement();
        String key = placement.key();
        String name = containers.filesName(key);
        // The parents, because the trees themselves are renamed.
        List<Mount> mounts = List.of(
                new Mount(workspace, WORKSPACE, false),
                new Mount(requireNonNull(placement.home().getParent()), HOMES, false));
        Map<String, Object> request = ContainerConfig.helper(
                engine,
                image,
                containers.labels(key),
                mounts,
                ImageOptions.of(spec).runtime(),
                CAPABILITIES);
        try {
            containers.named(key, name).ifPresent(leftover -> containers.remove(leftover.id()));
            var files =
                    new ContainerFiles(engine, containers, containers.createOrRefuse(key, name, request), placement);
            try {
                engine.post("/containers/" + files.id + "/start", null);
            } catch (EngineException e) {
                files.close();
                throw e;
            }
            return files;
        } catch (EngineException e) {
            throw ContainerConfig.explain(
                    engine, e, "start the container that copies files", "Run mikan doctor to check the set-up.");
        }
    }

    @Override
    public Place directory() {
        return new Place(WORKSPACE, placement.directoryName());
    }

    @Override
    public Place home() {
        return new Place(HOMES, placement.key());
    }

    @Override
    public ShellConnector.Channel openHelper(ShellConnector.Receiver receiver) throws IOException {
        return HelperLauncher.launch(
                shell -> engine.exec(id, List.of("sh"), shell),
                "mikan-trees",
                "A snapshot",
                HelperLauncher.EXEC + "trees",
                receiver);
    }

    @Override
    public void close() {
        try {
            containers.remove(id);
        } catch (MikanException e) {
            // The sweeper removes it.
        }
    }
}
