package dev.mikan.backends.local;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.SettingsSection;
import java.util.Set;

/** Opens {@code local}. */
public final class LocalProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "local";
    }

    @Override
    public Object readSettings(SettingsSection section) {
        return LocalOptions.read(section);
    }

    @Override
    public Set<Capability> capabilities() {
        return Set.of(
                Capability.ISOLATION,
                Capability.VAULT_ENV,
                Capability.VAULT_FILES,
                Capability.LIFECYCLE,
                Capability.WORKSPACE_MOUNT,
                Capability.STREAMING,
                Capability.CANCEL,
                Capability.TERMINALS,
                Capability.SNAPSHOTS,
                Capability.PORTS,
                Capability.FILTERED_NETWORK);
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new LocalBackend(Bubblewrap.find(context.environment()), context, capabilities());
    }
}
