package dev.mikan.backends.kubernetes;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Waits for one pod to run, and fails as soon as the cluster shows that it will not.
 *
 * <p>It polls the pod, and reads the events of the pod and its claims every two seconds. An image or container error
 * fails at once. A storage or runtime error fails once its event repeats. A pod that no node can take fails after
 * {@link #SCHEDULING_TIMEOUT}, unless an autoscaler is adding a node or the pod is waiting for storage.
 */
final class PodStartup {
    /** Enough to pull a large image, or to add a node. */
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    /** How long to wait for storage, unless the cluster says that it has failed. */
    private static final Duration STORAGE_TIMEOUT = Duration.ofMinutes(2);

    /** How long a pod may be unschedulable. That happens briefly while a stopped pod's resources are released. */
    private static final Duration SCHEDULING_TIMEOUT = Duration.ofSeconds(3);

    private static final Duration EVENT_INTERVAL = Duration.ofSeconds(2);
    private static final Set<String> IMAGE_FAULTS =
            Set.of("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull");
    private static final Set<String> CONTAINER_FAULTS =
            Set.of("CreateContainerConfigError", "CreateContainerError", "RunContainerError");

    /** What autoscalers say when a node is on its way. */
    private static final Set<String> SCALING = Set.of("TriggeredScaleUp", "Nominated");

    private static final Set<String> FATAL_EVENTS =
            Set.of("ProvisioningFailed", "FailedBinding", "FailedCreatePodSandBox");

    /** The cluster has no room now. */
    static final class Unscheduled extends MikanException {
        private static final long serialVersionUID = 1L;

        Unscheduled(String message) {
            super(Kind.BUSY, message);
        }
    }

    /** The sandbox's user cannot write its volumes. */
    static final class Unwritable extends MikanException {
        private static final long serialVersionUID = 1L;

        Unwritable(String cause) {
            super(
                    Kind.DENIED,
                    "The sandbox's user cannot write its volumes: " + Cluster.sentence(cause)
                            + " Use a storage class that honours fsGroup, or set sandbox.image.user to their owner.");
        }
    }

    private final Cluster cluster;
    private final String name;
    private final List<? extends HasMetadata> subjects;
    private final Consumer<Event> events;
    private final Set<String> reported = new HashSet<>();
    private final long start = System.nanoTime();
    private long eventsRead = start;
    private long lastPlaceable = start;
    private boolean scaling;
    private String lastWarning = "the cluster gave no reason";

    private PodStartup(Cluster cluster, Pod pod, List<? extends HasMetadata> claims, Consumer<Event> events) {
        this.cluster = cluster;
        this.name = Pods.name(pod);
        this.subjects = Stream.concat(Stream.of(pod), claims.stream()).toList();
        this.events = events;
    }

    /** Returns the pod once it runs or has exited with 0. The events of {@code claims} may explain a delay. */
    static Pod await(Cluster cluster, Pod pod, List<? extends HasMetadata> claims, Consumer<Event> events) {
        var startup = new PodStartup(cluster, pod, claims, events);
        return Cluster.poll(TIMEOUT, startup::check)
                .orElseThrow(() -> startup.failed(
                        startup.lastWarning, "It was given " + TIMEOUT.toMinutes() + " minutes; check the cluster."));
    }

    private Optional<Pod> check() {
        Pod pod = cluster.pod(name)
                .filter(found -> !Pods.deleting(found))
                .orElseThrow(() -> failed("it was deleted", "Try again."));
        if (Pods.running(pod)
                || Pods.termination(pod).filter(end -> end.getExitCode() == 0).isPresent()) {
            return Optional.of(pod);
        }
        Pods.status(pod).ifPresent(this::checkContainers);
        if (since(eventsRead, EVENT_INTERVAL)) {
            subjects.forEach(this::readEvents);
            eventsRead = System.nanoTime();
        }
        checkScheduling(pod);
        return Optional.empty();
    }

    private void checkContainers(PodStatus status) {
        for (ContainerStatus container : Stream.concat(
                        status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                .toList()) {
            Optional<ContainerState> state = Optional.ofNullable(container.getState());
            state.map(ContainerState::getWaiting)
                    .filter(waiting -> waiting.getReason() != null)
                    .ifPresent(waiting -> {
                        String cause = Pods.because(waiting.getReason(), waiting.getMessage());
                        if (IMAGE_FAULTS.contains(waiting.getReason())) {
                            throw failed(cause, "Check the image's name, and sandbox.kubernetes.pullSecrets.");
                        }
                        if (CONTAINER_FAULTS.contains(waiting.getReason())) {
                            throw failed(cause, "Check the image and the settings.");
                        }
                    });
            state.map(ContainerState::getTerminated)
                    .filter(end -> end.getExitCode() != 0)
                    .ifPresent(end -> {
                        String cause = Pods.because(end.getReason(), end.getMessage());
                        throw container.getName().equals("prepare") && "Error".equals(end.getReason())
                                ? new Unwritable(cause)
                                : failed(
                                        cause,
                                        "The image needs sh and sleep, and the limits must leave room for them.");
                    });
        }
        if ("Failed".equals(status.getPhase())) {
            throw failed(Pods.because(status.getReason(), status.getMessage()), "Check the node.");
        }
    }

    private void checkScheduling(Pod pod) {
        String refusal = Pods.condition(pod, "PodScheduled")
                .filter(condition -> "Unschedulable".equals(condition.getReason()))
                .map(PodCondition::getMessage)
                .orElse("");
        boolean awaitsStorage = refusal.contains("unbound immediate PersistentVolumeClaims");
        if (awaitsStorage && since(start, STORAGE_TIMEOUT)) {
            throw failed(refusal, "Check sandbox.kubernetes.storageClass.");
        }
        if (refusal.isEmpty() || awaitsStorage || scaling) {
            lastPlaceable = System.nanoTime();
        } else if (since(lastPlaceable, SCHEDULING_TIMEOUT)) {
            throw new Unscheduled("The pod " + name + " cannot be scheduled: " + Cluster.sentence(refusal)
                    + " Make room, or check the limits and the settings under sandbox.kubernetes.");
        }
    }

    private void readEvents(HasMetadata subject) {
        var found = cluster.call(
                "read why the pod " + name + " has not started",
                () -> cluster.client()
                        .v1()
                        .events()
                        .withField("involvedObject.uid", subject.getMetadata().getUid())
                        .list());
        for (var event : found.getItems()) {
            String reason = Objects.requireNonNullElse(event.getReason(), "");
            String words = Pods.because(reason, event.getMessage());
            scaling |= SCALING.contains(reason);
            // One failure may be transient, so wait for a second, unless the storage class is missing.
            boolean repeated = Objects.requireNonNullElse(event.getCount(), 1) > 1
                    || words.contains("storageclass")
                    || reason.equals("FailedBinding");
            if (FATAL_EVENTS.contains(reason) && repeated && stillFailing(subject)) {
                throw failed(
                        words,
                        subject instanceof Pod
                                ? "Check the node, and sandbox.kubernetes.runtimeClass."
                                : "Check sandbox.kubernetes.storageClass.");
            }
            if ("Warning".equals(event.getType())) {
                lastWarning = words;
            }
            if ((reason.equals("Pulling")
                            || SCALING.contains(reason)
                            || reason.startsWith("FailedAttach")
                            || reason.equals("FailedMount"))
                    && reported.add(words)) {
                events.accept(new Event.Progress(Text.line(words)));
            }
        }
    }

    /** Whether the subject's error events still apply. A claim keeps those from before it was bound. */
    private boolean stillFailing(HasMetadata subject) {
        return !(subject instanceof PersistentVolumeClaim claim)
                || cluster.call(
                                "read the volume claim " + name,
                                () -> Optional.ofNullable(
                                        cluster.client().resource(claim).get()))
                        .map(now -> now.getSpec().getVolumeName())
                        .isEmpty();
    }

    private static boolean since(long moment, Duration span) {
        return System.nanoTime() - moment > span.toNanos();
    }

    private MikanException failed(String cause, String fix) {
        return new MikanException(
                Kind.UNAVAILABLE, "The pod " + name + " did not start: " + Cluster.sentence(cause) + " " + fix);
    }
}
