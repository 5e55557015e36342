package dev.mikan.backends.ssh;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
import java.util.Set;

/** Serves {@code firecracker:VM:HOSTPATH[:USER[:PORT]]}. */
public final class SshProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.VAULT_ENV,
            Capability.PROJECTED_FILES,
            Capability.TRANSFER,
            Capability.STREAMING,
            Capability.CANCEL,
            Capability.LASTING_JOBS);

    @Override
    public String scheme() {
        return "firecracker";
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(Mode mode, BackendContext context) {
        return SshBackend.open((Mode.Firecracker) mode, context);
    }
}
