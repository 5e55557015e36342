package dev.mikan.backends.kubernetes;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
import java.util.Set;

/** Opens {@code kubernetes:IMAGE}. */
public final class KubernetesProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "kubernetes";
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
                Capability.TRANSFER,
                Capability.STREAMING,
                Capability.CANCEL,
                Capability.LASTING_JOBS);
    }

    @Override
    public Backend open(Mode mode, BackendContext context) {
        return KubernetesBackend.open(((Mode.Kubernetes) mode).image(), context, capabilities());
    }
}
