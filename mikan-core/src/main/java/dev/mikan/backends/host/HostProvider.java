package dev.mikan.backends.host;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import java.util.Set;

/** Opens {@code host}. */
public final class HostProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "host";
    }

    @Override
    public Set<Capability> capabilities() {
        return Set.of(Capability.STREAMING, Capability.CANCEL, Capability.LASTING_JOBS);
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new HostBackend(context, capabilities());
    }
}
