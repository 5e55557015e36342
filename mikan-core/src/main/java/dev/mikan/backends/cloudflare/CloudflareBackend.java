package dev.mikan.backends.cloudflare;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Runs commands through open shells if the bridge supports them, and otherwise through {@code POST /exec}. */
final class CloudflareBackend implements Backend {
    private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(1);

    private final String id;
    private final String workingDirectory;
    private final BridgeClient bridge;
    private final boolean shells;
    private final BackendContext context;

    CloudflareBackend(String id, BackendContext context) {
        this.id = id;
        this.context = context;
        this.workingDirectory = context.variable("CLOUDFLARE_SANDBOX_CWD").orElse(GuestLayout.WORKSPACE);
        if (!workingDirectory.startsWith("/")) {
            throw new MikanException(
                    Kind.INVALID,
                    "CLOUDFLARE_SANDBOX_CWD is " + Text.quoted(workingDirectory)
                            + ". Use an absolute path, such as /workspace.");
        }
        this.bridge = new BridgeClient(BridgeAddress.of(context));
        try {
            this.shells = bridge.checkHealth();
        } catch (RuntimeException e) {
            bridge.close();
            throw e;
        }
    }

    static Set<Capability> capabilities(boolean shells) {
        var capabilities = EnumSet.of(
                Capability.ISOLATION,
                Capability.NETWORK_ISOLATION,
                Capability.VAULT_ENV,
                Capability.PROJECTED_FILES,
                Capability.TRANSFER,
                Capability.CANCEL,
                Capability.LASTING_JOBS);
        if (shells) {
            capabilities.addAll(List.of(Capability.STREAMING, Capability.TERMINALS, Capability.PORTS));
        }
        return Collections.unmodifiableSet(capabilities);
    }

    @Override
    public Set<Capability> capabilities() {
        return capabilities(shells);
    }

    @Override
    public boolean isKeptAwakeByStreams() {
        return true;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(workingDirectory, "~/.mikan-sandbox", Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        var sandbox = RemoteSandbox.of(id, placement.key());
        ShellConnector connector = receiver -> BridgeShellChannel.open(bridge, sandbox, receiver);
        return shells
                ? new IdleClosingRunner(context.shellPools().apply(connector), IDLE_TIMEOUT)
                : new PollingRunner(bridge, sandbox);
    }

    @Override
    public List<Finding> diagnose() {
        var findings = new ArrayList<Finding>();
        findings.add(
                shells
                        ? Finding.ok("bridge", bridge.address() + " is healthy and carries shells.")
                        : Finding.warning(
                                "bridge",
                                bridge.address() + " is healthy, but has only POST /exec, so output does not stream."
                                        + " Deploy examples/cloudflare-sandbox-bridge for that."));
        try {
            bridge.checkToken();
            findings.add(
                    bridge.address().token().isPresent() || bridge.address().isLoopback()
                            ? Finding.ok("token", "The bridge accepts mikan's requests.")
                            : Finding.warning(
                                    "token",
                                    "The bridge runs commands for anyone who knows its address. Set BRIDGE_TOKEN in the"
                                            + " Worker, and the same value in CLOUDFLARE_SANDBOX_TOKEN."));
        } catch (MikanException e) {
            findings.add(Finding.problem("token", Text.reason(e)));
        }
        return findings;
    }

    @Override
    public void close() {
        bridge.close();
    }
}
