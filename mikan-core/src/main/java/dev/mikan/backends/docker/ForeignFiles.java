package dev.mikan.backends.docker;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.sun.security.auth.module.UnixSystem;
import dev.mikan.Command;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Placement;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Takes back the files that a sandbox left to other users, as it can with {@code image.install} or {@code image.user}.
 * mikan, as an ordinary user, could not purge them. A new container of the image does it, so nothing that the sandbox
 * changed is run.
 */
final class ForeignFiles {
    private ForeignFiles() {}

    static boolean exist(Placement placement, Optional<Path> workspace) {
        return StateDirectory.userId() != 0
                && Stream.concat(
                                Stream.of(placement.home()),
                                workspace.map(root -> root.resolve(placement.directoryName())).stream())
                        .filter(tree -> Files.isDirectory(tree, NOFOLLOW_LINKS))
                        .anyMatch(ForeignFiles::mayHoldAny);
    }

    private static boolean mayHoldAny(Path tree) {
        try (Stream<Path> paths = Files.walk(tree)) {
            for (Path path : (Iterable<Path>) paths::iterator) {
                if (!Integer.valueOf(StateDirectory.userId())
                        .equals(Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS))) {
                    return true;
                }
            }
            return false;
        } catch (IOException | UncheckedIOException unreadable) {
            return true;
        }
    }

    static void reclaim(
            Engine engine, ManagedContainers containers, Image image, Placement placement, BackendContext context) {
        var mounts = new ArrayList<>(List.of(new Mount(placement.home(), "/mikan-home", false)));
        // Not the conversation's directory itself: another sandbox could swap it for a link, which the engine follows.
        context.workspace().ifPresent(root -> mounts.add(new Mount(root, "/mikan-workspace", false)));
        String owner = engine.info().rootless() ? "0:0" : StateDirectory.userId() + ":" + new UnixSystem().getGid();
        String key = placement.key();
        Optional<String> runtime =
                context.settings().get().options(ImageOptions.class).runtime();
        Map<String, Object> request = ContainerConfig.helper(
                engine, image, containers.labels(key), mounts, runtime, List.of("CHOWN", "DAC_OVERRIDE"));
        String id = containers.createOrRefuse(key, containers.inspectionName(key), request);
        try {
            engine.post("/containers/" + id + "/start", null);
            var unused = OneShotExec.run(
                    engine,
                    id,
                    "chown -hR " + owner + " /mikan-home /mikan-workspace/" + Command.quote(placement.directoryName()));
        } finally {
            containers.remove(id);
        }
    }
}
