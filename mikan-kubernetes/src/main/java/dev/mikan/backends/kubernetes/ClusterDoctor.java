package dev.mikan.backends.kubernetes;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendContext;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.VersionInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The checks of {@code mikan doctor}. They use only reads and dry runs, but for the probe of a filtered network. */
final class ClusterDoctor {
    /** What the Role in deploy/kubernetes grants. */
    private static final List<Permission> PERMISSIONS = List.of(
            new Permission("", "pods", "", List.of("get", "list", "create", "delete")),
            new Permission("", "pods", "exec", List.of("get", "create")),
            new Permission("", "pods", "resize", List.of("get", "patch")),
            new Permission("", "persistentvolumeclaims", "", List.of("get", "list", "create", "patch", "delete")),
            new Permission("", "events", "", List.of("list")),
            new Permission("networking.k8s.io", "networkpolicies", "", List.of("get", "create")));

    /** What it grants for a filtered network alone. */
    private static final Permission FILTERING =
            new Permission("networking.k8s.io", "networkpolicies", "", List.of("list", "delete"));

    private record Permission(String group, String resource, String subresource, List<String> verbs) {}

    private final Cluster cluster;
    private final PodSettings settings;
    private final BackendContext context;

    ClusterDoctor(Cluster cluster, PodSettings settings, BackendContext context) {
        this.cluster = cluster;
        this.settings = settings;
        this.context = context;
    }

    List<Finding> findings() {
        var findings = new ArrayList<Finding>();
        findings.add(check("cluster", this::version));
        Finding permissions = check("permissions", this::permissions);
        findings.add(permissions);
        findings.add(check("pod", this::admission));
        settings.options()
                .sharedClaim()
                .ifPresent(name -> findings.add(check("shared claim", () -> sharedClaim(name))));
        if (!settings.isFiltered()) {
            findings.add(Finding.warning(
                    "network",
                    "sandboxes are kept apart by a NetworkPolicy, and mikan probes it only for a filtered network. Check"
                            + " that the cluster's network plugin enforces policies."));
        } else if (permissions.level() == Finding.Level.OK) {
            // Without its permissions, the probe could not remove what it makes.
            findings.add(check("network policy", this::wall));
        }
        return findings;
    }

    private static Finding check(String subject, Supplier<Finding> check) {
        try {
            return check.get();
        } catch (MikanException e) {
            return Finding.problem(subject, String.valueOf(e.getMessage()));
        }
    }

    private Finding version() {
        VersionInfo version = cluster.call(
                "read the cluster's version", () -> cluster.client().getKubernetesVersion());
        String found = Text.line("Kubernetes " + version.getGitVersion() + " at "
                + cluster.client().getMasterUrl() + ", namespace " + cluster.namespace());
        boolean old = found.matches("Kubernetes v1\\.([12]?\\d|3[0-2])\\..*");
        return old
                ? Finding.warning("cluster", found + ". Boost and changes of limits need 1.33.")
                : Finding.ok("cluster", found);
    }

    private Finding permissions() {
        List<String> missing = Stream.concat(
                        PERMISSIONS.stream(), settings.isFiltered() ? Stream.of(FILTERING) : Stream.empty())
                .flatMap(permission -> permission.verbs().stream()
                        .filter(verb -> !allowed(permission, verb))
                        .map(verb -> verb + " " + permission.resource()
                                + (permission.subresource().isEmpty() ? "" : "/" + permission.subresource())))
                .toList();
        return missing.isEmpty()
                ? Finding.ok("permissions", "all that mikan needs")
                : Finding.problem(
                        "permissions",
                        "mikan may not " + String.join(", ", missing)
                                + ". Grant that, as the Role in deploy/kubernetes does.");
    }

    private boolean allowed(Permission permission, String verb) {
        var review = new SelfSubjectAccessReviewBuilder()
                .withNewSpec()
                .withNewResourceAttributes()
                .withNamespace(cluster.namespace())
                .withGroup(permission.group())
                .withResource(permission.resource())
                .withSubresource(permission.subresource())
                .withVerb(verb)
                .endResourceAttributes()
                .endSpec()
                .build();
        return cluster.call(
                        "ask for permissions",
                        () -> cluster.client()
                                .authorization()
                                .v1()
                                .selfSubjectAccessReview()
                                .create(review))
                .getStatus()
                .getAllowed();
    }

    private Finding admission() {
        Pod pod = new PodTemplate(new ObjectNames(() -> "doctor")).trial("mikan-doctor", settings);
        cluster.call("create a pod", () -> cluster.pods().resource(pod).dryRun().create());
        return Finding.ok("pod", "the cluster would accept one");
    }

    /** Probes a trial pod. It has an instance label and a wall of its own, so that no state directory is needed. */
    private Finding wall() {
        String instance = "doctor-" + Hex.random(6);
        var names = new ObjectNames(() -> instance);
        Pod trial = new PodTemplate(names).trialToProbe("mikan-" + instance, settings);
        try {
            NetworkPolicies.ensure(cluster, names, settings.network());
            Pod created = cluster.call(
                    "create a pod", () -> cluster.pods().resource(trial).create());
            new FilteredPods(cluster, names, context.stateDirectory(), context.events()).probeTrial(created, settings);
            return Finding.ok(
                    "network policy",
                    "enforced: a filtered pod reached a probe pod while that was allowed, and not after");
        } finally {
            for (HasMetadata object : List.of(trial, NetworkPolicies.wall(names))) {
                cluster.call(
                        "delete " + object.getMetadata().getName(),
                        () -> cluster.client().resource(object).delete());
            }
        }
    }

    private Finding sharedClaim(String name) {
        return cluster.call(
                        "read the volume claim " + name,
                        () -> cluster.client()
                                        .persistentVolumeClaims()
                                        .withName(name)
                                        .get()
                                != null)
                ? Finding.ok("shared claim", name)
                : Finding.problem(
                        "shared claim",
                        "there is no volume claim " + name + ". Create it, or unset sandbox.kubernetes.sharedClaim.");
    }
}
