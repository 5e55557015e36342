package dev.mikan.backends.kubernetes;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a pod's status, any part of which may be missing. */
final class Pods {
    private Pods() {}

    static String name(Pod pod) {
        return pod.getMetadata().getName();
    }

    static boolean deleting(HasMetadata object) {
        return object.getMetadata().getDeletionTimestamp() != null;
    }

    static boolean running(Pod pod) {
        return !deleting(pod)
                && !finished(pod)
                && state(pod).map(ContainerState::getRunning).isPresent();
    }

    /** Whether it has ended for good. */
    static boolean finished(Pod pod) {
        return status(pod)
                        .map(PodStatus::getPhase)
                        .filter(phase -> phase.equals("Failed") || phase.equals("Succeeded"))
                        .isPresent()
                || termination(pod).isPresent();
    }

    static Optional<ContainerStateTerminated> termination(Pod pod) {
        return state(pod).map(ContainerState::getTerminated);
    }

    static Optional<PodStatus> status(Pod pod) {
        return Optional.ofNullable(pod.getStatus());
    }

    /** The sandbox's own container. A cluster may inject others. */
    static Container container(Pod pod) {
        return pod.getSpec().getContainers().stream()
                .filter(container -> container.getName().equals(PodTemplate.CONTAINER))
                .findFirst()
                .orElseThrow();
    }

    static Optional<ContainerStatus> containerStatus(Pod pod) {
        return status(pod).stream()
                .flatMap(status -> status.getContainerStatuses().stream())
                .filter(container -> container.getName().equals(PodTemplate.CONTAINER))
                .findFirst();
    }

    private static Optional<ContainerState> state(Pod pod) {
        return containerStatus(pod).map(ContainerStatus::getState);
    }

    static Optional<PodCondition> condition(Pod pod, String type) {
        return status(pod).stream()
                .flatMap(status -> status.getConditions().stream())
                .filter(condition -> type.equals(condition.getType()))
                .findFirst();
    }

    /** A reason and its message, either of which may be missing. */
    static String because(@Nullable String reason, @Nullable String message) {
        return Stream.of(reason, message).filter(Objects::nonNull).collect(Collectors.joining(": "));
    }
}
