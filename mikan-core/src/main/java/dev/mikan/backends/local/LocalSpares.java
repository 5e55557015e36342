package dev.mikan.backends.local;

import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.Spares;
import java.nio.file.Path;
import java.util.Map;

/** The spares of {@code local}. A local sandbox is never restarted, so a claim changes only the running one and stores nothing. */
record LocalSpares(LocalMachines machines, BackendContext context) implements Spares {
    @Override
    public Started start(MachineSpec spec) {
        Machine machine = machines.start(spec);
        Runner shells =
                context.shellPools().apply(machines.connector(spec.placement().key()));
        shells.warm();
        return new Started(machine, shells);
    }

    @Override
    public Machine claim(MachineSpec spare, MachineSpec conversation) {
        Path workspace = StateDirectory.realPath(context.workspace().orElseThrow());
        Placement from = spare.placement();
        Placement to = conversation.placement();
        return machines.reassign(
                from.key(),
                conversation,
                Map.of(
                        workspace.resolve(from.directoryName()),
                        workspace.resolve(to.directoryName()),
                        StateDirectory.realPath(from.home()),
                        StateDirectory.realPath(to.home()),
                        StateDirectory.realPath(from.credentials()),
                        StateDirectory.realPath(to.credentials())));
    }

    @Override
    public void discard(String key) {
        machines.remove(key, false);
    }
}
