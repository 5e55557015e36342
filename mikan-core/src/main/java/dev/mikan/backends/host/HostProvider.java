package dev.mikan.backends.host;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import java.util.Set;

/** Opens {@code host}. */
public final class HostProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.STREAMING, Capability.CANCEL, Capability.TERMINALS, Capability.PORTS, Capability.LASTING_JOBS);

    @Override
    public String scheme() {
        return "host";
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new HostBackend(context);
    }
}
