package dev.mikan.backends.kubernetes;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Changes a running pod's limits in place. */
final class PodResize {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** How admission words it for a node, a LimitRange and a quota. */
    private static final Pattern TOO_MUCH = Pattern.compile("enough allocatable|maximum \\w+ usage|exceeded quota");

    private final Cluster cluster;
    private final String name;

    private PodResize(Cluster cluster, String name) {
        this.cluster = cluster;
        this.name = name;
    }

    /** Returns once the kubelet has applied the limits. If it does not apply them in time, the request is withdrawn. */
    static Pod apply(Cluster cluster, Pod pod, Limits asked) {
        // Where the namespace has default limits, asking for none must not lift them.
        boolean defaulted = pod.getMetadata().getAnnotations().containsKey("kubernetes.io/limit-ranger");
        Limits limits = defaulted ? asked.or(PodResources.inForce(pod)) : asked;
        // After a resize that failed, the status can show limits that were never applied.
        if (limits.equals(PodResources.inForce(pod))
                && limits.equals(PodResources.limits(Pods.container(pod).getResources()))
                && Pods.condition(pod, "PodResizeInProgress").isEmpty()) {
            return pod;
        }
        var resize = new PodResize(cluster, Pods.name(pod));
        Set<String> limited = Pods.container(pod).getResources().getLimits().keySet();
        ResourceRequirements wanted = PodResources.of(limits, limited);
        long generation = resize.request(wanted);
        try {
            return Cluster.poll(TIMEOUT, () -> resize.applied(limits, generation))
                    .orElseThrow(() -> resize.refused(
                            Kind.UNAVAILABLE,
                            "was not applied within " + TIMEOUT.toSeconds() + " s",
                            "its runtime may not support resizing",
                            "Set sandbox.cpus and sandbox.memory, and stop the sandbox."));
        } catch (MikanException e) {
            try {
                // Withdraw the request, or it could take effect at any later time.
                resize.request(PodResources.of(
                        PodResources.limits(Pods.container(pod).getResources()),
                        wanted.getLimits().keySet()));
            } catch (MikanException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    /** Returns the generation of the pod's spec that holds the request. */
    private long request(ResourceRequirements resources) {
        String patch = cluster.client()
                .getKubernetesSerialization()
                .asJson(Map.of(
                        "spec",
                        Map.of("containers", List.of(Map.of("name", PodTemplate.CONTAINER, "resources", resources)))));
        try {
            Pod patched = cluster.pods()
                    .withName(name)
                    .subresource("resize")
                    .patch(PatchContext.of(PatchType.STRATEGIC_MERGE), patch);
            return Objects.requireNonNullElse(patched.getMetadata().getGeneration(), 0L);
        } catch (KubernetesClientException e) {
            if (e.getCode() == 404 && cluster.pod(name).isPresent()) {
                throw refused(
                        Kind.UNSUPPORTED,
                        "is unsupported",
                        "the cluster cannot resize pods in place",
                        "That needs Kubernetes 1.33. Set sandbox.cpus and sandbox.memory, and stop the sandbox.");
            }
            String reason = e.getStatus() == null
                    ? ""
                    : Objects.requireNonNullElse(e.getStatus().getMessage(), "");
            if (e.getCode() == 403 && TOO_MUCH.matcher(reason).find()) {
                Kind kind = reason.contains("exceeded quota") ? Kind.BUSY : Kind.INVALID;
                throw refused(kind, "was refused", reason, "The old limits stay. Ask for less.");
            }
            throw cluster.failure("resize the pod " + name, e);
        }
    }

    private Optional<Pod> applied(Limits limits, long generation) {
        Pod pod = cluster.pod(name)
                .filter(Pods::running)
                .orElseThrow(() -> refused(Kind.UNAVAILABLE, "failed", "the pod has stopped", "Try again."));
        currentCondition(pod, "PodResizePending", generation).ifPresent(pending -> {
            throw "Deferred".equals(pending.getReason())
                    ? refused(
                            Kind.BUSY,
                            "is deferred",
                            pending.getMessage(),
                            "The old limits stay. Try again later, or ask for less.")
                    : refused(
                            Kind.INVALID, "is infeasible", pending.getMessage(), "The old limits stay. Ask for less.");
        });
        currentCondition(pod, "PodResizeInProgress", generation)
                .filter(progress -> "Error".equals(progress.getReason()))
                .ifPresent(error -> {
                    throw refused(Kind.CONFLICT, "failed", error.getMessage(), "The old limits stay.");
                });
        boolean reported =
                Pods.containerStatus(pod).map(ContainerStatus::getResources).isPresent();
        // While a limit is being added, the status already shows it.
        boolean settled = Pods.condition(pod, "PodResizeInProgress").isEmpty()
                && Objects.requireNonNullElse(pod.getStatus().getObservedGeneration(), generation) >= generation;
        return reported && settled && PodResources.inForce(pod).equals(limits) ? Optional.of(pod) : Optional.empty();
    }

    /** The condition, unless it is about an earlier request. */
    private static Optional<PodCondition> currentCondition(Pod pod, String type, long generation) {
        return Pods.condition(pod, type)
                .filter(condition ->
                        Objects.requireNonNullElse(condition.getObservedGeneration(), generation) >= generation);
    }

    private MikanException refused(Kind kind, String result, @Nullable String cause, String fix) {
        return new MikanException(
                kind,
                "The resize of the pod " + name + " " + result + ": "
                        + Cluster.sentence(Objects.requireNonNullElse(cause, "no reason was given")) + " " + fix);
    }
}
