package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Drift;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Decides whether a pod with a filtered network may run commands.
 *
 * <p>It may once the {@link NetworkPolicyProbe} has passed in that very pod, and while no other policy opens its wall. The probe's
 * result is kept in the state directory under the pod's uid, so it holds for every mikan process and for no later pod. A
 * running pod without that record, as when mikan was killed during a start, is replaced. The policies are read anew each time.
 */
final class FilteredPods {
    private final Cluster cluster;
    private final ObjectNames names;
    private final Path stateDirectory;
    private final Consumer<Event> events;

    FilteredPods(Cluster cluster, ObjectNames names, Path stateDirectory, Consumer<Event> events) {
        this.cluster = cluster;
        this.names = names;
        this.stateDirectory = stateDirectory;
        this.events = events;
    }

    /** Throws if the policies, as they are written, would let this pod connect or be connected to. It need not exist yet. */
    void requireWall(Pod pod) {
        NetworkPolicies.gap(cluster, names, pod).ifPresent(gap -> {
            throw new MikanException(
                    Kind.CONFLICT, "The network cannot be filtered, because " + gap.cause() + ". " + gap.fix());
        });
    }

    /**
     * Takes a sandbox's new pod through the probe, gives it its files, and records that it passed.
     *
     * @param start waits until the pod runs, and returns it
     */
    Pod admit(Pod pod, PodSettings settings, Supplier<Pod> start, PodScripts scripts) {
        Pod running = probe(pod, settings, start, scripts);
        new NetworkFileCopies(stateDirectory).copyTo(scripts);
        PrivateFiles.write(
                record(ObjectNames.key(pod)), running.getMetadata().getUid().getBytes(UTF_8));
        return running;
    }

    /** Takes a new pod that will run no command through the probe. */
    void probeTrial(Pod trial, PodSettings settings) {
        try (var scripts = new PodScripts(cluster, Pods.name(trial))) {
            probe(trial, settings, () -> PodStartup.await(cluster, trial, List.of(), events), scripts);
        }
    }

    private Pod probe(Pod pod, PodSettings settings, Supplier<Pod> start, PodScripts scripts) {
        try (var probe = new NetworkPolicyProbe(cluster, names, pod, settings, events)) {
            Pod running = start.get();
            // The cluster may have given it more labels, which other policies select.
            requireWall(running);
            probe.verify(scripts);
            return running;
        }
    }

    /** Why a running pod may not be given another command. */
    Optional<Drift> drift(Pod pod) {
        boolean probed = PrivateFiles.read(record(ObjectNames.key(pod)))
                .filter(uid -> new String(uid, UTF_8).equals(pod.getMetadata().getUid()))
                .isPresent();
        return probed
                ? NetworkPolicies.gap(cluster, names, pod).map(gap -> new Drift(gap.cause(), true))
                : Optional.of(new Drift("its network had not been probed", true));
    }

    void forget(String key) {
        PrivateFiles.delete(record(key));
    }

    private Path record(String key) {
        return stateDirectory.resolve("kubernetes").resolve("probed").resolve(key);
    }
}
