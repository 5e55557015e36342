package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
import java.util.Set;

/** Opens {@code image:IMAGE}. */
public final class ImageProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "image";
    }

    @Override
    public Set<Capability> capabilities() {
        return Set.of(
                Capability.ISOLATION,
                Capability.NETWORK_ISOLATION,
                Capability.VAULT_ENV,
                Capability.VAULT_FILES,
                Capability.LIFECYCLE,
                Capability.LIMITS,
                Capability.WORKSPACE_MOUNT,
                Capability.STREAMING,
                Capability.CANCEL,
                Capability.LASTING_JOBS);
    }

    @Override
    public Backend open(Mode mode, BackendContext context) {
        return ImageBackend.open(((Mode.Image) mode).image(), capabilities(), context);
    }
}
