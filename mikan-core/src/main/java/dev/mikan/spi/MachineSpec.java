package dev.mikan.spi;

import dev.mikan.Capability;
import dev.mikan.Limits;
import dev.mikan.internal.store.settings.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * What a machine should be.
 *
 * @param mounts the parts of the workspace to mount; their sources exist and are no symbolic links. It is empty
 *     without {@link Capability#WORKSPACE_MOUNT}.
 * @param notices takes what the user should be told with the next result
 */
public record MachineSpec(
        Placement placement, Settings settings, Limits limits, List<Mount> mounts, Consumer<String> notices) {
    /** A host path that appears at {@code target} in the guest. */
    public record Mount(Path source, String target, boolean readOnly) {}
}
