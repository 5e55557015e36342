package dev.mikan.internal.runtime.network;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.egress.EgressSettings;
import dev.mikan.internal.egress.Gateway;
import dev.mikan.internal.store.state.StateDirectory;
import java.io.File;
import java.io.UncheckedIOException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** What all filtered sandboxes of one mikan share: the gateway and the guests' files. Neither is made before its use. */
public final class FilteredNetwork {
    private final Path authorityFile;
    private final Map<String, String> environment;
    private final NetworkFilesWriter files;
    private @Nullable Gateway gateway;

    public FilteredNetwork(StateDirectory state, Map<String, String> environment) {
        this.authorityFile = state.root().resolve("network").resolve("authority.pem");
        this.environment = environment;
        this.files =
                new NetworkFilesWriter(state, authorityFile, () -> gateway().authority());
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
                    .or(FilteredNetwork::findInOwnJars)
                    .orElseThrow(() -> new MikanException(
                            MikanException.Kind.UNSUPPORTED,
                            "The setting sandbox.network: filtered needs the gateway. Add dev.mikan:mikan-gateway to the"
                                    + " class path."))
                    .open(authorityFile, environment);
        }
        return gateway;
    }

    /** The launcher keeps these jars off the class path of {@code mikan exec}, where they would slow every start. */
    private static Optional<Gateway.Provider> findInOwnJars() {
        var jars = new ArrayList<URL>();
        for (String jar : System.getProperty("mikan.gateway.path", "").split(File.pathSeparator, -1)) {
            try {
                if (!jar.isEmpty()) {
                    jars.add(Path.of(jar).toUri().toURL());
                }
            } catch (MalformedURLException e) {
                throw new UncheckedIOException(e);
            }
        }
        // Never closed: classes are loaded from it for as long as the process runs.
        var loader = new URLClassLoader(jars.toArray(URL[]::new), Gateway.class.getClassLoader());
        return ServiceLoader.load(Gateway.Provider.class, loader).findFirst();
    }

    public synchronized void close() {
        if (gateway != null) {
            gateway.close();
        }
    }
}
