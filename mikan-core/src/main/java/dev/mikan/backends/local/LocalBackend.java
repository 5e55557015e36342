package dev.mikan.backends.local;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.guest.InstallAdvice;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.Placement;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.Runner;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One sandbox for each conversation, which belongs to this process and ends with it. */
final class LocalBackend implements Backend {
    private final Bubblewrap bubblewrap;
    private final BackendContext context;
    private final Set<Capability> capabilities;
    private final LocalMachines machines;
    private final Finding limits;

    LocalBackend(Bubblewrap bubblewrap, BackendContext context, Set<Capability> capabilities) {
        this.bubblewrap = bubblewrap;
        this.context = context;
        var can = EnumSet.copyOf(capabilities);
        Optional<CgroupTree> cgroups = Optional.empty();
        Finding found;
        try {
            cgroups = Optional.of(CgroupTree.open(context.environment()));
            can.add(Capability.LIMITS);
            found = Finding.ok("limits", "each sandbox gets a cgroup in " + cgroups.get());
        } catch (IOException e) {
            found = Finding.warning(
                    "limits",
                    "one command can take all of this machine's CPU, memory and processes, because " + e.getMessage());
        }
        this.limits = found;
        this.capabilities = Set.copyOf(can);
        this.machines = new LocalMachines(bubblewrap, context, cgroups);
    }

    @Override
    public Set<Capability> capabilities() {
        return capabilities;
    }

    @Override
    public boolean sharesHostNetwork(Network network) {
        return network == Network.BRIDGE;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(
                placement.guestDirectory(), JailSpec.HOME + "/.mikan", Optional.of(JailSpec.CREDENTIALS), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(machines.connector(placement.key()));
    }

    @Override
    public Optional<Machines> machines() {
        return Optional.of(machines);
    }

    @Override
    public Optional<RelayConnector> relay(Placement placement) {
        return Optional.of(machines.relay(placement.key()));
    }

    @Override
    public Optional<RelayConnector> portsElsewhere(Placement placement) {
        return machines.portsElsewhere(placement.key());
    }

    @Override
    public Optional<String> advice(String output, BackendSettings settings) {
        return InstallAdvice.onReadOnlySystem(output);
    }

    @Override
    public List<Finding> diagnose() {
        BackendSettings settings = context.settings().get();
        var findings = new ArrayList<Finding>();
        findings.add(Finding.ok("bubblewrap", bubblewrap + " can create namespaces"));
        try {
            var mounts = new ArrayList<>(new HostView(context, settings.network())
                    .mounts(settings.options(LocalOptions.class).readOnlyPaths()));
            Stream.concat(Stream.of(context.stateDirectory()), context.workspace().stream())
                    .filter(Files::isDirectory)
                    .forEach(path -> mounts.add(JailMount.own(path, "/trial/" + mounts.size(), true)));
            bubblewrap.tryOut(mounts);
            findings.add(Finding.ok("mounts", "a trial sandbox started"));
        } catch (MikanException e) {
            findings.add(Finding.problem("mounts", Text.reason(e)));
        }
        findings.add(limits);
        findings.add(
                SyscallFilter.forProcessor(HelperProgram.PROCESSOR).isPresent()
                        ? Finding.ok("system calls", "sandboxes run under a seccomp filter")
                        : Finding.warning(
                                "system calls",
                                "there is no filter for the processor " + HelperProgram.PROCESSOR
                                        + ". Use --sandbox=image:IMAGE to have one."));
        findings.add(diagnose(settings.network()));
        return findings;
    }

    private Finding diagnose(Network network) {
        return switch (network) {
            case NONE -> Finding.ok("network", "each sandbox has an empty network of its own");
            case FILTERED -> LocalRelay.diagnose(bubblewrap, context.stateDirectory());
            case BRIDGE ->
                Finding.warning(
                        "network",
                        "sandboxes share this machine's network, loopback included: a command can reach your"
                                + " local services and other conversations' ports. Set sandbox.network to"
                                + " \"none\" or \"filtered\", or use --sandbox=image:IMAGE.");
        };
    }

    @Override
    public void close() {
        machines.close();
    }
}
