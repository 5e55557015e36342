package dev.mikan.backends.kubernetes;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.Runner;
import io.fabric8.kubernetes.client.Config;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One namespace of one cluster, opened. */
final class KubernetesBackend implements Backend {
    private final Cluster cluster;
    private final String image;
    private final BackendContext context;
    private final Set<Capability> capabilities;
    private final Names names;
    private final PodMachines machines;

    private KubernetesBackend(Cluster cluster, String image, BackendContext context, Set<Capability> capabilities) {
        this.cluster = cluster;
        this.image = image;
        this.context = context;
        this.capabilities = capabilities;
        this.names = new Names(context.instance());
        this.machines = new PodMachines(cluster, names, image, context.events());
    }

    static Backend open(String image, BackendContext context, Set<Capability> capabilities) {
        Config config = ClusterConfig.find(context.environment(), ClusterConfig.SERVICE_ACCOUNT);
        Cluster cluster = Cluster.connect(
                config,
                context.settings().get().options(KubernetesOptions.class).namespace());
        return new KubernetesBackend(cluster, image, context, capabilities);
    }

    @Override
    public Set<Capability> capabilities() {
        return capabilities;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(PodTemplate.directory(placement), PodTemplate.HOME + "/.mikan", Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return new ShellPool(new PodShells(cluster, () -> names.sandbox(placement.key())));
    }

    @Override
    public Optional<Machines> machines() {
        return Optional.of(machines);
    }

    @Override
    public List<Finding> diagnose() {
        BackendSettings now = context.settings().get();
        var pod = new PodSettings(image, now.limits(), now.network(), now.options(KubernetesOptions.class));
        return new Diagnosis(cluster, pod).findings();
    }

    @Override
    public void close() {
        cluster.close();
    }
}
