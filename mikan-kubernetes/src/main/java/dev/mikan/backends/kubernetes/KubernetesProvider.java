package dev.mikan.backends.kubernetes;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.ModeArguments;
import dev.mikan.spi.SettingsSection;
import java.util.Set;

/** Opens {@code kubernetes:IMAGE}. */
public final class KubernetesProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.ISOLATION,
            Capability.NETWORK_ISOLATION,
            Capability.VAULT_ENV,
            Capability.VAULT_FILES,
            Capability.LIFECYCLE,
            Capability.LIMITS,
            Capability.TRANSFER,
            Capability.STREAMING,
            Capability.CANCEL,
            Capability.TERMINALS,
            Capability.SNAPSHOTS,
            Capability.PORTS,
            Capability.LASTING_JOBS,
            Capability.FILTERED_NETWORK);

    @Override
    public String scheme() {
        return "kubernetes";
    }

    @Override
    public String syntax() {
        return "kubernetes:IMAGE";
    }

    @Override
    public void checkArgument(String argument) {
        ModeArguments.checkImage(argument, syntax(), "kubernetes:alpine:3");
    }

    @Override
    public Object readSettings(SettingsSection section) {
        return KubernetesOptions.read(section);
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new KubernetesBackend(argument, context);
    }
}
