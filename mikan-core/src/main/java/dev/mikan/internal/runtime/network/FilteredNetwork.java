package dev.mikan.internal.runtime.network;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.internal.egress.Gateway;
import dev.mikan.internal.store.state.StateDirectory;
import java.nio.file.Path;
import java.util.Map;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** What all filtered sandboxes of one mikan share: the gateway and the guests' files. Neither is made before its use. */
public final class FilteredNetwork {
    private final Path authorityFile;
    private final Map<String, String> environment;
    private final GuestFiles files;
    private @Nullable Gateway gateway;

    public FilteredNetwork(StateDirectory state, Map<String, String> environment) {
        this.authorityFile = state.root().resolve("network").resolve("authority.pem");
        this.environment = environment;
        this.files = new GuestFiles(state, authorityFile, () -> gateway().authority());
    }

    /** Gets all ready that a filtered sandbox needs before it starts, or refuses. It is cheap when nothing has changed. */
    public void prepare(EgressSettings settings) {
        var unused = gateway();
        files.refresh(settings.caFile());
    }

    /** For {@code mikan doctor}. */
    public Finding diagnose(EgressSettings settings) {
        try {
            prepare(settings);
            var unused = gateway().authority();
        } catch (MikanException e) {
            return Finding.problem("gateway", String.valueOf(e.getMessage()));
        }
        return settings.allow().isEmpty()
                ? Finding.warning(
                        "gateway",
                        "sandbox.egress.allow is empty, so a sandbox reaches only the hosts that were allowed for its own"
                                + " conversation. List there the hosts that all may reach.")
                : Finding.ok(
                        "gateway",
                        "hosts allowed: " + settings.allow().size() + ", denied: "
                                + settings.deny().size());
    }

    synchronized Gateway gateway() {
        if (gateway == null) {
            gateway = ServiceLoader.load(Gateway.Provider.class, Gateway.class.getClassLoader())
                    .findFirst()
                    .or(() -> ServiceLoader.load(Gateway.Provider.class).findFirst())
                    .orElseThrow(() -> new MikanException(
                            MikanException.Kind.UNSUPPORTED,
                            "The setting sandbox.network: filtered needs the gateway. Add dev.mikan:mikan-gateway to the"
                                    + " class path."))
                    .open(authorityFile, environment);
        }
        return gateway;
    }

    public synchronized void close() {
        if (gateway != null) {
            gateway.close();
        }
    }
}
