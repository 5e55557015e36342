package dev.mikan.backends.kubernetes;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Usage;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.spi.Drift;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.Machine;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import dev.mikan.spi.Network;
import dev.mikan.spi.NotStartedException;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Creates, stops, replaces and removes the sandboxes of {@code kubernetes:}.
 *
 * <p>A sandbox exists while its volume claim exists and is not marked as removed. It runs while it also has a running
 * pod. Stopping deletes the pod. Removing also marks the claim, and purging deletes it. A failed start deletes its pod,
 * unless the pod is only waiting for a node: that one is left for an autoscaler, and the next start reuses it.
 */
final class PodMachines implements Machines {
    private static final GuestScript USAGE = GuestScript.load(PodMachines.class, "usage.sh");
    private static final Pattern USAGE_REPLY = Pattern.compile("(\\d{1,18}) (\\d{1,18})");
    private static final Duration DELETION_TIMEOUT = Duration.ofMinutes(1);

    /** How long a pod that found no node is left for an autoscaler to see. */
    private static final Duration PENDING_TIMEOUT = Duration.ofMinutes(10);

    private final Cluster cluster;
    private final ObjectNames names;
    private final String image;
    private final PodTemplate template;
    private final VolumeClaims claims;
    private final FilteredPods filtered;
    private final Consumer<Event> events;

    /**
     * Set once a pod could not write its volumes. Later pods get an init container that runs as root and fixes that.
     */
    private volatile boolean rootPrepares;

    PodMachines(Cluster cluster, ObjectNames names, String image, Path stateDirectory, Consumer<Event> events) {
        this.cluster = cluster;
        this.names = names;
        this.image = image;
        this.template = new PodTemplate(names);
        this.claims = new VolumeClaims(cluster, names);
        this.filtered = new FilteredPods(cluster, names, stateDirectory, events);
        this.events = events;
    }

    @Override
    public String defaultImage() {
        return image;
    }

    @Override
    public Optional<Machine> find(String key) {
        return pod(key).filter(Pods::running)
                .map(PodMachines::describe)
                .or(() -> claims.inUse(key) ? Optional.of(stopped(key)) : Optional.empty());
    }

    @Override
    public List<Machine> list() {
        var machines = new TreeMap<String, Machine>();
        claims.inUse().forEach(key -> machines.put(key, stopped(key)));
        pods().filter(Pods::running).forEach(pod -> machines.put(ObjectNames.key(pod), describe(pod)));
        return List.copyOf(machines.values());
    }

    @Override
    public Set<String> runningKeys() {
        return pods().filter(Pods::running).map(ObjectNames::key).collect(Collectors.toSet());
    }

    private static Machine describe(Pod pod) {
        return new Machine(
                ObjectNames.key(pod), Pods.name(pod), true, pod.getMetadata().getUid(), PodResources.inForce(pod));
    }

    private Machine stopped(String key) {
        return new Machine(key, names.sandbox(key), false, "", Limits.NONE);
    }

    private Optional<Pod> pod(String key) {
        return cluster.pod(names.sandbox(key)).filter(names::owns);
    }

    private Stream<Pod> pods() {
        return cluster
                .call(
                        "list pods",
                        () -> cluster.pods()
                                .withLabels(names.labels())
                                .withLabel(ObjectNames.KEY)
                                .list())
                .getItems()
                .stream();
    }

    @Override
    public Machine start(MachineSpec spec) {
        boolean prepared = rootPrepares;
        try {
            return describe(launch(spec, template.pod(spec, prepared)));
        } catch (PodStartup.Unwritable e) {
            if (prepared) {
                throw e;
            }
            Pod pod = launch(spec, template.pod(spec, true));
            rootPrepares = true;
            return describe(pod);
        }
    }

    private Pod launch(MachineSpec spec, Pod wanted) {
        String key = spec.placement().key();
        var settings = PodSettings.of(spec);
        ensurePolicies(wanted, settings);
        // Reuse a matching pod from an earlier call, which may have found no node or been killed while it waited.
        Optional<Pod> existing = cluster.pod(Pods.name(wanted)).map(names::requireOwned);
        Optional<Pod> usable =
                existing.filter(pod -> PodTemplate.same(pod, wanted) && !Pods.deleting(pod) && !Pods.finished(pod));
        if (usable.isEmpty()) {
            existing.ifPresent(this::deleteAndWait);
        }
        PersistentVolumeClaim claim = claims.ensure(key, spec.options(KubernetesOptions.class));
        try {
            Pod pod = usable.orElseGet(() -> create(wanted));
            try (var scripts = new PodScripts(cluster, Pods.name(pod))) {
                Supplier<Pod> start = () -> awaitStart(pod, claim, spec, scripts);
                return settings.isFiltered() ? filtered.admit(pod, settings, start, scripts) : start.get();
            }
        } catch (PodStartup.Unscheduled e) {
            throw e;
        } catch (MikanException e) {
            try {
                pod(key).ifPresent(this::delete);
                // A claim's class and size cannot change, so delete an empty one to let corrected settings take effect.
                if (claims.unbound(key)) {
                    claims.delete(key);
                }
            } catch (MikanException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    private Pod awaitStart(Pod pod, PersistentVolumeClaim claim, MachineSpec spec, PodScripts scripts) {
        Pod running = PodStartup.await(cluster, pod, List.of(claim), events);
        String writable = "[ -w " + PodTemplate.HOME + " ] && [ -w "
                + Command.quote(PodTemplate.directory(spec.placement())) + " ]";
        if (scripts.ask(writable).isEmpty()) {
            throw new PodStartup.Unwritable("its home or directory belongs to another user");
        }
        return running;
    }

    private void ensurePolicies(Pod wanted, PodSettings settings) {
        NetworkPolicies.ensure(cluster, names, settings.network());
        if (settings.isFiltered()) {
            filtered.requireWall(wanted);
        }
    }

    private Pod create(Pod pod) {
        return cluster.call(
                "create the pod " + Pods.name(pod),
                () -> cluster.pods().resource(pod).create());
    }

    @Override
    public Optional<Drift> drift(Machine machine, MachineSpec spec) {
        return machine.running()
                ? pod(machine.key()).flatMap(pod -> drift(pod, PodSettings.of(spec)))
                : Optional.empty();
    }

    private Optional<Drift> drift(Pod pod, PodSettings settings) {
        Optional<Drift> changed = template.drift(pod, settings);
        return settings.isFiltered() && changed.filter(Drift::unsafe).isEmpty()
                ? filtered.drift(pod).or(() -> changed)
                : changed;
    }

    /** Tries the new settings in a pod with no volumes before deleting the old one: two pods may not share a claim. */
    @Override
    public Machine replace(Machine old, MachineSpec spec) {
        pod(old.key()).filter(Pods::running).ifPresent(current -> {
            var settings = PodSettings.of(spec);
            ensurePolicies(template.pod(spec, rootPrepares), settings);
            // The new pod is probed in any case. Probing the trial too spares the old pod where nothing enforces
            // policies.
            boolean probe = settings.isFiltered()
                    && !"filtered".equals(current.getMetadata().getLabels().get(ObjectNames.NETWORK));
            String name = "mikan-trial-" + Hex.random(8);
            Pod trial = probe ? template.trialToProbe(name, settings) : template.trial(name, settings);
            // If mikan is killed, the cluster deletes it along with the old pod.
            trial.getMetadata().setNamespace(cluster.namespace());
            trial.addOwnerReference(current);
            Pod created = create(trial);
            try {
                if (probe) {
                    filtered.probeTrial(created, settings);
                } else {
                    PodStartup.await(cluster, created, List.of(), events);
                }
            } finally {
                delete(created);
            }
            deleteAndWait(current);
        });
        return start(spec);
    }

    @Override
    public Machine resize(Machine machine, Limits limits) {
        Pod pod = pod(machine.key())
                .filter(Pods::running)
                .orElseThrow(() -> new MikanException(
                        Kind.UNAVAILABLE, "The pod " + machine.handle() + " has stopped. Try again."));
        return describe(PodResize.apply(cluster, pod, limits));
    }

    @Override
    public void stop(String key) {
        pod(key).ifPresent(pod -> {
            delete(pod);
            if (Pods.running(pod)) {
                awaitEnd(pod, Pods::finished);
            }
        });
        filtered.forget(key);
    }

    @Override
    public void remove(String key, boolean purge) {
        stop(key);
        ClaimFiles.deleteAll(cluster, names, key);
        if (purge) {
            claims.delete(key);
        } else {
            claims.markRemoved(key);
        }
    }

    @Override
    public FileAccess accessFiles(MachineSpec spec, Path scratch) {
        String key = spec.placement().key();
        ClaimFiles.deleteAll(cluster, names, key);
        NetworkPolicies.ensure(cluster, names, Network.NONE);
        PersistentVolumeClaim claim = claims.ensure(key, spec.options(KubernetesOptions.class));
        Optional<String> node =
                pod(key).filter(Pods::running).map(pod -> pod.getSpec().getNodeName());
        try {
            return ClaimFiles.open(cluster, template.files(spec, node, false), claim, events);
        } catch (PodStartup.Unwritable e) {
            return ClaimFiles.open(cluster, template.files(spec, node, true), claim, events);
        }
    }

    /** Never forced: a pod on an unreachable node may still run, and two pods would then write one volume. */
    private void delete(Pod pod) {
        cluster.call(
                "delete the pod " + Pods.name(pod),
                () -> cluster.pods().withName(Pods.name(pod)).delete());
    }

    private void deleteAndWait(Pod pod) {
        delete(pod);
        awaitEnd(pod, present -> false);
    }

    private void awaitEnd(Pod pod, Predicate<Pod> ended) {
        if (!Cluster.await(
                DELETION_TIMEOUT,
                () -> cluster.pod(Pods.name(pod)).filter(ended.negate()).isEmpty())) {
            throw new MikanException(
                    Kind.BUSY, "The pod " + Pods.name(pod) + " is still terminating. Check its node, and try again.");
        }
    }

    /** A namespace's Role cannot read nodes. The kubelet refuses a resize that its node cannot hold. */
    @Override
    public Limits capacity() {
        return Limits.NONE;
    }

    @Override
    public Optional<Usage> usage(Machine machine) {
        try (var scripts = new PodScripts(cluster, machine.handle())) {
            return scripts.ask(USAGE.text())
                    .map(USAGE_REPLY::matcher)
                    .filter(Matcher::matches)
                    .map(reply -> new Usage(Long.parseLong(reply.group(1)) / 1e9, Long.parseLong(reply.group(2))));
        } catch (NotStartedException stopped) {
            return Optional.empty();
        }
    }

    @Override
    public Set<String> untidy() {
        return pods().filter(PodMachines::abandoned).map(ObjectNames::key).collect(Collectors.toSet());
    }

    @Override
    public void tidy(String key) {
        pod(key).filter(PodMachines::abandoned).ifPresent(this::delete);
    }

    private static boolean abandoned(Pod pod) {
        boolean old = Instant.parse(pod.getMetadata().getCreationTimestamp())
                .plus(PENDING_TIMEOUT)
                .isBefore(Instant.now());
        return !Pods.deleting(pod) && (Pods.finished(pod) || (old && !Pods.running(pod)));
    }
}
