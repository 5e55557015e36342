package dev.mikan.backends.kubernetes;

import dev.mikan.Capability;
import dev.mikan.Finding;
import dev.mikan.internal.guest.InstallAdvice;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Placement;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.Runner;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One namespace of one cluster, opened. */
final class KubernetesBackend implements Backend {
    private final Cluster cluster;
    private final String image;
    private final BackendContext context;
    private final ObjectNames names;
    private final PodMachines machines;

    KubernetesBackend(String image, BackendContext context) {
        this.cluster = Cluster.connect(
                ClusterConfig.find(context.environment(), ClusterConfig.SERVICE_ACCOUNT),
                context.settings().get().options(KubernetesOptions.class).namespace());
        this.image = image;
        this.context = context;
        this.names = new ObjectNames(context.instance());
        this.machines = new PodMachines(cluster, names, image, context.stateDirectory(), context.events());
    }

    @Override
    public Set<Capability> capabilities() {
        return KubernetesProvider.CAPABILITIES;
    }

    @Override
    public GuestLayout layout(Placement placement) {
        return new GuestLayout(PodTemplate.directory(placement), PodTemplate.HOME + "/.mikan", Optional.empty(), false);
    }

    @Override
    public Runner runner(Placement placement) {
        return context.shellPools().apply(new PodShells(cluster, () -> names.sandbox(placement.key())));
    }

    @Override
    public Optional<Machines> machines() {
        return Optional.of(machines);
    }

    @Override
    public Optional<RelayConnector> relay(Placement placement) {
        return Optional.of(new PodRelay(cluster, () -> names.sandbox(placement.key()), context.stateDirectory()));
    }

    @Override
    public Optional<String> advice(String output, BackendSettings settings) {
        return InstallAdvice.inImage(
                output, () -> settings.options(KubernetesOptions.class).system());
    }

    @Override
    public List<Finding> diagnose() {
        BackendSettings now = context.settings().get();
        var pod = new PodSettings(
                now.image().orElse(image), now.limits(), now.network(), now.options(KubernetesOptions.class));
        return new ClusterDoctor(cluster, pod, context).findings();
    }

    @Override
    public void close() {
        cluster.close();
    }
}
