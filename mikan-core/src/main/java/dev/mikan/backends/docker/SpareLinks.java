package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.guest.MountPoints;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Placement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The symbolic links through which a spare's container names its mounts, in {@code STATE/image/spares/KEY}.
 *
 * <p>A container's mounts cannot be changed, but the engine follows links each time that it starts the container. So once a
 * claim has turned them, a restart mounts the conversation's directories, also a restart that mikan knows nothing of. Three
 * links lead to directories on the host. A fourth, which the container sees read-only, leads to its directory's mount point.
 */
record SpareLinks(Path directory, Path workspace) {
    private static final String GUEST_DIRECTORY = "/run/mikan/spare";

    /** Makes the links lead to this placement's directories. */
    void pointAt(Placement placement) {
        Path guest = PrivateFiles.createDirectories(directory.resolve("guest"));
        try {
            Files.setPosixFilePermissions(guest, PosixFilePermissions.fromString("rwxr-xr-x"));
            link(guest.resolve("directory"), Path.of(placement.guestDirectory()));
            for (Map.Entry<Path, Path> source : links(placement).entrySet()) {
                link(source.getValue(), source.getKey());
            }
        } catch (IOException e) {
            throw PrivateFiles.failure("write", directory, e);
        }
    }

    private static void link(Path link, Path target) throws IOException {
        Files.deleteIfExists(link);
        Files.createSymbolicLink(link, target);
    }

    /** For each of the placement's directories, the link that stands for it. */
    private Map<Path, Path> links(Placement placement) {
        return Map.of(
                workspace.resolve(placement.directoryName()),
                directory.resolve("directory"),
                placement.home(),
                directory.resolve("home"),
                placement.credentials(),
                directory.resolve("credentials"));
    }

    /** The same mounts, through the links. */
    List<Mount> redirect(List<Mount> mounts, Placement placement) {
        var redirected = new ArrayList<>(List.of(new Mount(directory.resolve("guest"), GUEST_DIRECTORY, true)));
        for (Mount mount : mounts) {
            redirected.add(new Mount(
                    links(placement).getOrDefault(mount.source(), mount.source()),
                    mount.target().equals(placement.guestDirectory()) ? GUEST_DIRECTORY + "/directory" : mount.target(),
                    mount.readOnly()));
        }
        return redirected;
    }

    /** For a container whose own {@code /workspace} is out of mikan's reach. */
    MountPoints mountPointsOnHost() {
        return new MountPoints(directory.resolve("workspace"));
    }

    /** Stands in for {@link Labels#MOUNTS}, after a claim. If it is lost, the container is replaced. */
    void recordMounts(MachineSpec spec) {
        PrivateFiles.writeUnsynced(directory.resolve("mounts"), ContainerConfig.mounts(spec));
    }

    String recordedMounts() {
        return new String(PrivateFiles.read(directory.resolve("mounts")).orElse(new byte[0]), UTF_8);
    }
}
