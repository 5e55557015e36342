package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
import java.util.Set;

/** Opens {@code container:NAME}. */
public final class ContainerProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "container";
    }

    @Override
    public Set<Capability> capabilities() {
        return Set.of(
                Capability.VAULT_ENV,
                Capability.PROJECTED_FILES,
                Capability.STREAMING,
                Capability.CANCEL,
                Capability.LASTING_JOBS);
    }

    @Override
    public Backend open(Mode mode, BackendContext context) {
        return ContainerBackend.open(((Mode.Container) mode).name(), capabilities(), context);
    }
}
