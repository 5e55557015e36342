package dev.mikan.backends.host;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.internal.guest.DefaultSignals;
import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.internal.util.OwnVariables;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Runs commands on this machine, as mikan's user, in the workspace. */
final class HostBackend implements Backend {
    /** In a session of its own, the shell does not get the Ctrl-C that a terminal sends to mikan. */
    private static final String DETACHED_SHELL = "command -v setsid >/dev/null && exec setsid sh;"
            + " command -v perl >/dev/null && exec perl -MPOSIX -e 'setsid; exec \"sh\"'; exec sh";

    private final BackendContext context;

    HostBackend(BackendContext context) {
        this.context = context;
    }

    @Override
    public Set<Capability> capabilities() {
        return HostProvider.CAPABILITIES;
    }

    @Override
    public boolean isSandboxed() {
        return false;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        String workspace = context.workspace().map(Path::toString).orElse("/");
        return new GuestLayout(workspace, placement.home().resolve(".mikan").toString(), Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(receiver -> {
            var shell = new ProcessBuilder(DefaultSignals.before(List.of("/bin/sh", "-c", DETACHED_SHELL)))
                    .directory(new File("/"));
            Map<String, String> wanted = OwnVariables.without(context.environment());
            // Keep inherited entries instead of setting them again, so that values that are not valid text keep their
            // bytes.
            shell.environment().entrySet().removeIf(entry -> !entry.getValue().equals(wanted.get(entry.getKey())));
            wanted.forEach(shell.environment()::putIfAbsent);
            return ProcessChannel.start(shell, receiver);
        });
    }

    @Override
    public List<Finding> diagnose() {
        return List.of(
                Finding.warning(
                        "isolation",
                        "host isolates nothing: a command can read and change all that you can, the vaults included."
                                + " It gives commands no variables from a vault. Use --sandbox=local or --sandbox=image:IMAGE."));
    }

    @Override
    public void close() {}
}
