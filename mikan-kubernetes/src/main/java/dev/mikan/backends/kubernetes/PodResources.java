package dev.mikan.backends.kubernetes;

import dev.mikan.Limits;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Turns limits into a container's resources, and back.
 *
 * <p>A resize may not change a pod's quality-of-service class. So there are always requests, and they are always below
 * the limits, which keeps every pod burstable.
 */
final class PodResources {
    /** The scheduler reserves a quarter of each limit, since most sandboxes are waiting for a model. */
    private static final int OVERCOMMIT = 4;

    private static final long MIN_MILLICPUS = 5;
    private static final long MIN_MEMORY = 8 << 20;

    /** A resize cannot remove a limit, so these huge values stand for "no limit". */
    private static final long NO_MILLICPUS = 100_000_000;

    private static final long NO_MEMORY = 1L << 50;

    private PodResources() {}

    static ResourceRequirements of(Limits limits) {
        return of(limits, Set.of());
    }

    /** @param limited the resources that have a limit now, and so must keep one */
    static ResourceRequirements of(Limits limits, Set<String> limited) {
        long millicpus = Math.round(limits.cpus().orElse(0) * 1000);
        long memory = limits.memoryBytes().orElse(0);
        var resources = new ResourceRequirementsBuilder()
                .addToRequests("cpu", new Quantity(Math.max(MIN_MILLICPUS, millicpus / OVERCOMMIT) + "m"))
                .addToRequests("memory", bytes(Math.max(MIN_MEMORY, memory / OVERCOMMIT)));
        if (millicpus > 0 || limited.contains("cpu")) {
            resources.addToLimits("cpu", new Quantity((millicpus > 0 ? millicpus : NO_MILLICPUS) + "m"));
        }
        if (memory > 0 || limited.contains("memory")) {
            resources.addToLimits("memory", bytes(memory > 0 ? memory : NO_MEMORY));
        }
        return resources.build();
    }

    private static Quantity bytes(long count) {
        return new Quantity(count / 1024 + "Ki");
    }

    /** The limits that the kubelet has applied. A cluster that cannot resize reports none, so the spec's are used. */
    static Limits inForce(Pod pod) {
        return limits(Pods.containerStatus(pod)
                .map(ContainerStatus::getResources)
                .orElseGet(() -> Pods.container(pod).getResources()));
    }

    static Limits limits(@Nullable ResourceRequirements resources) {
        Map<String, Quantity> given = resources == null ? Map.of() : resources.getLimits();
        Limits limits = Limits.NONE;
        Quantity cpu = given.get("cpu");
        if (cpu != null && cpu.getNumericalAmount().doubleValue() * 1000 < NO_MILLICPUS) {
            limits = limits.withCpus(
                    Math.max(Limits.MIN_CPUS, cpu.getNumericalAmount().doubleValue()));
        }
        Quantity memory = given.get("memory");
        if (memory != null && memory.getNumericalAmount().doubleValue() < NO_MEMORY) {
            limits = limits.withMemoryBytes(Math.max(
                    Limits.MIN_MEMORY_BYTES, memory.getNumericalAmount().longValue()));
        }
        return limits;
    }
}
