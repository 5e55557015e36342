package dev.mikan.backends.kubernetes;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.VersionInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The checks of {@code mikan doctor}. They use only reads and dry runs. */
final class ClusterDoctor {
    /** What the Role in deploy/kubernetes grants. */
    private static final List<Permission> PERMISSIONS = List.of(
            new Permission("", "pods", "", List.of("get", "list", "create", "delete")),
            new Permission("", "pods", "exec", List.of("get", "create")),
            new Permission("", "pods", "resize", List.of("get", "patch")),
            new Permission("", "persistentvolumeclaims", "", List.of("get", "list", "create", "patch", "delete")),
            new Permission("", "events", "", List.of("list")),
            new Permission("networking.k8s.io", "networkpolicies", "", List.of("get", "create")));

    private record Permission(String group, String resource, String subresource, List<String> verbs) {}

    private final Cluster cluster;

    private final PodSettings settings;

    ClusterDoctor(Cluster cluster, PodSettings settings) {
        this.cluster = cluster;

        this.settings = settings;
    }

    List<Finding> findings() {
        var findings = new ArrayList<Finding>();
        findings.add(check("cluster", this::version));
        findings.add(check("permissions", this::permissions));
        findings.add(check("pod", this::admission));
        settings.options()
                .sharedClaim()
                .ifPresent(name -> findings.add(check("shared claim", () -> sharedClaim(name))));
        findings.add(Finding.warning(
                "network",
                "sandboxes are kept apart by a NetworkPolicy, and mikan cannot tell whether anything enforces it. Check that the"
                        + " cluster's network plugin does."));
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
        List<String> missing = PERMISSIONS.stream()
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
