package dev.mikan.backends.ssh;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.StopSignal;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One VM, whose connections all conversations share. Each conversation has its own shells. */
final class SshBackend implements Backend {
    private final VmAddress address;
    private final BackendContext context;
    private final SshDestination destination;
    private final SshConnectionPool connections;

    private SshBackend(VmAddress address, BackendContext context) {
        this.address = address;
        this.context = context;
        this.destination =
                SshDestination.of(address, context.settings().get().options(SshOptions.class), context.environment());
        this.connections = new SshConnectionPool(new SshSessionFactory(destination, context.events()));
    }

    static SshBackend open(VmAddress address, BackendContext context) {
        var backend = new SshBackend(address, context);
        try {
            backend.connections.connect();
            return backend;
        } catch (IOException e) {
            backend.close();
            throw new MikanException(Kind.UNAVAILABLE, Text.reason(e), e);
        } catch (RuntimeException e) {
            backend.close();
            throw e;
        }
    }

    @Override
    public Set<Capability> capabilities() {
        return SshProvider.CAPABILITIES;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        String data = "~/.mikan-sandbox/" + context.instance().get() + "/" + placement.key();
        return new GuestLayout(GuestLayout.WORKSPACE, data, Optional.empty(), true);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(connections);
    }

    @Override
    public List<Finding> diagnose() {
        var findings = new ArrayList<Finding>();
        findings.add(Finding.ok("ssh", "Logged in to " + destination + ", whose host key is trusted."));
        findings.add(checkGuest());
        if (!new File(address.hostPath()).isDirectory()) {
            findings.add(Finding.warning(
                    "host path",
                    Text.quoted(address.hostPath()) + " is no directory on this machine. HOSTPATH should name the"
                            + " directory that you share with the VM as /workspace."));
        }
        return findings;
    }

    private Finding checkGuest() {
        try (Runner runner = context.shellPools().apply(connections)) {
            Outcome outcome = runner.run(new Invocation(
                    "test -w .",
                    GuestLayout.WORKSPACE,
                    Map.of(),
                    Optional.empty(),
                    Optional.of(Duration.ofSeconds(30)),
                    (stream, bytes, offset, length) -> {},
                    new StopSignal()));
            return outcome.equals(new Outcome.Exited(0))
                    ? Finding.ok("guest", "Commands run in the VM and can write /workspace.")
                    : Finding.warning(
                            "guest",
                            destination.user() + " cannot write /workspace in the VM. Check its mount and owner.");
        } catch (MikanException e) {
            return Finding.problem(
                    "guest",
                    e.kind() == Kind.NOT_FOUND
                            ? "The VM has no /workspace. Mount " + Text.quoted(address.hostPath())
                                    + " there, or create it and use mikan push."
                            : Text.reason(e));
        }
    }

    @Override
    public void close() {
        connections.close();
    }
}
