package dev.mikan.backends.ssh;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.SettingsSection;
import java.util.Set;

/** Serves {@code firecracker:VM:HOSTPATH[:USER[:PORT]]}. */
public final class SshProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.VAULT_ENV,
            Capability.PROJECTED_FILES,
            Capability.TRANSFER,
            Capability.STREAMING,
            Capability.CANCEL,
            Capability.TERMINALS,
            Capability.PORTS,
            Capability.LASTING_JOBS);

    @Override
    public String scheme() {
        return "firecracker";
    }

    @Override
    public String syntax() {
        return "firecracker:VM:HOSTPATH[:USER[:PORT]]";
    }

    @Override
    public void checkArgument(String argument) {
        var unused = VmAddress.parse(argument);
    }

    @Override
    public Object readSettings(SettingsSection section) {
        return SshOptions.read(section);
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return SshBackend.open(VmAddress.parse(argument), context);
    }
}
