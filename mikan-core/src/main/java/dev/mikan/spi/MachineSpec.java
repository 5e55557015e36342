package dev.mikan.spi;

import dev.mikan.Capability;
import dev.mikan.Limits;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * What one machine should be.
 *
 * @param image empty in a mode that has no images
 * @param mounts the parts of the workspace to mount; their sources exist and are no symbolic links. It is empty
 *     without {@link Capability#WORKSPACE_MOUNT}.
 * @param options what {@link BackendProvider#readSettings} returned
 * @param notices collects what the user should be told with the next result
 */
public record MachineSpec(
        Placement placement,
        String image,
        Limits limits,
        List<Mount> mounts,
        Network network,
        Object options,
        Consumer<String> notices) {

    /** A host path that appears at {@code target} in the guest. */
    public record Mount(Path source, String target, boolean readOnly) {}

    public <T> T options(Class<T> type) {
        return type.cast(options);
    }
}
