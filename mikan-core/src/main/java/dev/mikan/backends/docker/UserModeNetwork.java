package dev.mikan.backends.docker;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.MachineSpec;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * On Podman, each sandbox has a network stack of its own in user space, to which nothing can connect.
 *
 * <p>Podman's bridges cannot be trusted to keep sandboxes apart. Even with {@code isolate=true}, netavark's iptables
 * driver drops the rule that separates all of them as soon as the last container on any one of them stops.
 */
final class UserModeNetwork implements NetworkDriver {
    private final Engine engine;
    private volatile @Nullable String mode;

    UserModeNetwork(Engine engine) {
        this.engine = engine;
    }

    @Override
    public ContainerNetwork prepare(MachineSpec spec) {
        return new ContainerNetwork(mode(), Optional.empty());
    }

    @Override
    public Finding diagnose(BackendSettings settings) {
        return Finding.ok("network", "each sandbox gets a " + mode() + " network, so sandbox.subnetPool is not used");
    }

    private String mode() {
        String known = mode;
        if (known == null) {
            known = choose(engine.get("/libpod/info").at("host"), engine.info().release());
            mode = known;
        }
        return known;
    }

    /** Chooses the network mode from the {@code host} object of {@code /libpod/info}. */
    static String choose(JsonValue host, String release) {
        boolean rootless = host.flag("security", "rootless");
        if (rootless && !host.text("pasta", "executable").isEmpty()) {
            return "pasta";
        }
        // Release 6 has dropped slirp4netns, and pasta has never worked for root.
        boolean knowsSlirp = release.matches("[0-5]\\..*");
        if (knowsSlirp && !host.text("slirp4netns", "executable").isEmpty()) {
            return "slirp4netns";
        }
        if (!knowsSlirp && !rootless) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "As root, Podman " + Text.line(release)
                            + " has no network that keeps sandboxes out of each other's reach."
                            + " Use rootless Podman, or set sandbox.network to \"filtered\" or \"none\".");
        }
        throw new MikanException(
                MikanException.Kind.UNSUPPORTED,
                "Podman needs " + (rootless ? "pasta" : "slirp4netns") + " to keep sandboxes out of each other's reach."
                        + " Install it where Podman runs and restart Podman's service, or set sandbox.network to \"none\".");
    }
}
