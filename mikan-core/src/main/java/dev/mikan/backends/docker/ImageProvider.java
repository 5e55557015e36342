package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.ModeArguments;
import dev.mikan.spi.SettingsSection;
import java.util.Set;

/** Opens {@code image:IMAGE}. */
public final class ImageProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.ISOLATION,
            Capability.NETWORK_ISOLATION,
            Capability.VAULT_ENV,
            Capability.VAULT_FILES,
            Capability.LIFECYCLE,
            Capability.LIMITS,
            Capability.WORKSPACE_MOUNT,
            Capability.STREAMING,
            Capability.CANCEL,
            Capability.TERMINALS,
            Capability.SNAPSHOTS,
            Capability.PORTS,
            Capability.LASTING_JOBS,
            Capability.FILTERED_NETWORK);

    @Override
    public String scheme() {
        return "image";
    }

    @Override
    public String syntax() {
        return "image:IMAGE";
    }

    @Override
    public void checkArgument(String argument) {
        ModeArguments.checkImage(argument, syntax(), "image:alpine:3");
    }

    @Override
    public Object readSettings(SettingsSection section) {
        return ImageOptions.read(section);
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new ImageBackend(argument, context);
    }
}
