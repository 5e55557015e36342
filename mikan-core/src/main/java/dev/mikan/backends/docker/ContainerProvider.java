package dev.mikan.backends.docker;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.ModeArguments;
import java.util.Set;

/** Opens {@code container:NAME}. */
public final class ContainerProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.VAULT_ENV,
            Capability.PROJECTED_FILES,
            Capability.STREAMING,
            Capability.CANCEL,
            Capability.TERMINALS,
            Capability.PORTS,
            Capability.LASTING_JOBS);

    @Override
    public String scheme() {
        return "container";
    }

    @Override
    public String syntax() {
        return "container:NAME";
    }

    @Override
    public void checkArgument(String argument) {
        ModeArguments.checkName(argument, syntax(), "container:tools");
    }

    @Override
    public boolean hasCommonVault() {
        return true;
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new ContainerBackend(argument, context);
    }
}
