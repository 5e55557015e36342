package example.nice;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Says how to start {@code sh}. mikan builds commands, timeouts, files and jobs on top of that. */
final class NiceBackend implements Backend {
    private final String level;
    private final BackendContext context;

    NiceBackend(String level, BackendContext context) {
        this.level = level;
        this.context = context;
    }

    @Override
    public Set<Capability> capabilities() {
        return NiceProvider.CAPABILITIES;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        String workspace = context.workspace().map(Path::toString).orElse("/");
        return new GuestLayout(workspace, placement.home().resolve(".mikan").toString(), Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(this::startShell);
    }

    private ShellConnector.Channel startShell(ShellConnector.Receiver receiver) throws IOException {
        int openFiles =
                context.settings().get().options(NiceProvider.Options.class).openFiles();
        // Commands must not inherit the signals that mikan ignores, as it does under nohup.
        String script = "ulimit -n " + openFiles + " && exec perl -e '$SIG{$_} = q(DEFAULT) for keys %SIG; exec q(sh)'";
        var shell = new ProcessBuilder("nice", "-n", level, "sh", "-c", script);
        // The rest of mikan's environment may hold secrets.
        shell.environment().keySet().retainAll(Set.of("PATH", "HOME", "LANG"));
        return PipeChannel.connect(shell.start(), receiver);
    }

    @Override
    public List<Finding> diagnose() {
        return List.of(Finding.warning("isolation", "nice: isolates nothing. Use --sandbox=local for that."));
    }

    @Override
    public void close() {}
}
