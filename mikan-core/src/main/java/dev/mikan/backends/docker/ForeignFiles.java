package dev.mikan.backends.docker;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.store.state.StagingNames;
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
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Takes back the files that a sandbox left to other users, as it can with {@code image.install} or {@code image.user}.
 * mikan, as an ordinary user, could not purge them. A new container of the image does it, so nothing that the sandbox
 * changed is run.
 */
final class ForeignFiles {
    private ForeignFiles() {}

    static boolean exist(Placement placement, Optional<Path> workspace) {
        Path homes = requireNonNull(placement.home().getParent());
        return StateDirectory.userId() != 0
                && Stream.concat(
                                inHomes(placement).map(homes::resolve),
                                workspace.stream()
                                        .flatMap(root -> inWorkspace(placement).map(root::resolve)))
                        .filter(tree -> Files.isDirectory(tree, NOFOLLOW_LINKS))
                        .anyMatch(ForeignFiles::mayHoldAny);
    }

    /** The home's name, and those of what an interrupted restore may have left beside it. */
    private static Stream<String> inHomes(Placement placement) {
        return Stream.concat(Stream.of(placement.key()), StagingNames.ofHome(placement.key()).all().stream());
    }

    private static Stream<String> inWorkspace(Placement placement) {
        return Stream.concat(
                Stream.of(placement.directoryName()), StagingNames.ofDirectory(placement.key()).all().stream());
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
        var mounts = new ArrayList<>(
                List.of(new Mount(requireNonNull(placement.home().getParent()), "/mikan-homes", false)));
        // Not the conversation's directory itself: another sandbox could swap it for a link, which the engine follows.
        context.workspace().ifPresent(root -> mounts.add(new Mount(root, "/mikan-workspace", false)));
        String owner = ContainerUser.HostUser.of(engine.info()).inContainer();
        String key = placement.key();
        Optional<String> runtime =
                context.settings().get().options(ImageOptions.class).runtime();
        Map<String, Object> request = ContainerConfig.helper(
                engine, image, containers.labels(key), mounts, runtime, List.of("CHOWN", "DAC_OVERRIDE"));
        String id = containers.createOrRefuse(key, containers.inspectionName(key), request);
        try {
            engine.post("/containers/" + id + "/start", null);
            String trees = Stream.concat(
                            inHomes(placement).map(name -> "/mikan-homes/" + name),
                            inWorkspace(placement).map(name -> "/mikan-workspace/" + name))
                    .map(Command::quote)
                    .collect(Collectors.joining(" "));
            var unused = OneShotExec.run(engine, id, "chown -hR " + owner + " " + trees);
        } finally {
            containers.remove(id);
        }
    }
}
