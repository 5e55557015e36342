package dev.mikan.backends.kubernetes;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Drift;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Network;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.Placement;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodDNSConfigBuilder;
import io.fabric8.kubernetes.api.model.PodSecurityContext;
import io.fabric8.kubernetes.api.model.PodSecurityContextBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Sysctl;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Builds a conversation's pod, and checks whether a running pod still matches. No secret goes into a pod. */
final class PodTemplate {
    static final String CONTAINER = "sandbox";
    static final String HOME = "/home/sandbox";

    private static final GuestScript PREPARE = GuestScript.load(PodTemplate.class, "prepare.sh");
    private static final GuestScript NAME_USER = GuestScript.load(PodTemplate.class, "name-user.sh");
    private static final String SPEC_HASH = "mikan.spec";
    private static final String INSTALL = "mikan.install";
    private static final String SHM_BYTES = "mikan.shm-bytes";
    private static final Pattern USER = Pattern.compile("(\\d{1,9})(?::(\\d{1,9}))?");

    private static final long USERS_BYTES = 2 << 20;
    private static final long NETWORK_FILES_BYTES = 16 << 20;

    /** What a pod of a probe runs. It is deleted long before this ends, unless mikan is killed. */
    private static final String AWAIT_PROBE = "sleep 900";

    /** Likewise for a pod that copies files. The trap lets it end at once when it is deleted. */
    private static final String AWAIT_COPY = "trap exit TERM; sleep 86400 & wait";

    /** The {@code fsGroup}. Storage that honours it makes the volumes writable for any user of the pod. */
    private static final long VOLUME_GROUP = 2000;

    /** What a pod from a release without these annotations counts as having. */
    private static final Map<String, String> UNRECORDED =
            Map.of(INSTALL, "false", SHM_BYTES, String.valueOf(SystemOptions.DEFAULTS.shmBytes()));

    /** A setting that a running pod cannot change, and the annotation that records its value. */
    private record FixedSetting(String annotation, String name, String value, boolean unsafeWhenStale) {}

    private final ObjectNames names;

    PodTemplate(ObjectNames names) {
        this.names = names;
    }

    static String directory(Placement placement) {
        return placement.guestDirectory();
    }

    /** @param rootPrepares whether root first makes the volumes writable, for storage that ignores {@code fsGroup} */
    Pod pod(MachineSpec spec, boolean rootPrepares) {
        String name = names.sandbox(spec.placement().key());
        var settings = PodSettings.of(spec);
        var volumes = new ArrayList<>(List.of(claim("own", name)));
        var mounts = new ArrayList<>(List.of(
                mount("own", "home", HOME, false), mount("own", "directory", directory(spec.placement()), false)));
        settings.options().sharedClaim().ifPresent(shared -> {
            volumes.add(claim("shared", shared));
            for (String part : List.of("MEMORY.md", "skills", "events")) {
                mounts.add(mount(
                        "shared",
                        part,
                        GuestLayout.WORKSPACE + "/" + part,
                        settings.options().sharedReadOnly()));
            }
        });

        // One init container does all that is needed, because each delays the start.
        var preparation = new StringBuilder();
        boolean claimsNeedWork = rootPrepares || volumes.size() > 1;
        if (settings.options().namesOrdinaryUser()) {
            volumes.add(inMemory("users", USERS_BYTES));
            mounts.add(mount("users", "passwd", "/etc/passwd", true));
            preparation.append(NAME_USER
                    .with(settings.options().user().orElseThrow().split(":", -1))
                    .script());
        }
        if (settings.isFiltered()) {
            addNetworkFiles(volumes, mounts);
        }
        if (settings.isFiltered() && settings.options().namesOrdinaryUser()) {
            // Root links the bundle there later. Another user needs a mount, and its file must exist by then.
            mounts.add(mount("network", NetworkFileCopies.MOUNTED_BUNDLE, NetworkFiles.SYSTEM_BUNDLE, true));
            preparation.append("(umask 000 && : >>/network/" + NetworkFileCopies.MOUNTED_BUNDLE + ")\n");
        }
        if (claimsNeedWork) {
            preparation.append(PREPARE.text());
        }
        List<Container> initContainers = preparation.isEmpty()
                ? List.of()
                : List.of(prepare(preparation.toString(), volumes, settings, rootPrepares));
        volumes.add(inMemory("shm", settings.options().system().shmBytes()));
        mounts.add(mount("shm", null, "/dev/shm", false));

        Container sandbox = sandbox("while :; do sleep 2000000; done", settings)
                .addNewEnv()
                .withName("HOME")
                .withValue(HOME)
                .endEnv()
                .withVolumeMounts(mounts)
                .build();
        Pod pod = base(name, settings, sandbox);
        pod.getMetadata().getLabels().put(ObjectNames.KEY, spec.placement().key());
        pod.getSpec().setVolumes(volumes);
        pod.getSpec().setInitContainers(initContainers);
        Map<String, String> annotations = pod.getMetadata().getAnnotations();
        fixedSettings(settings).forEach(setting -> annotations.put(setting.annotation(), setting.value()));
        annotations.put(SPEC_HASH, Hex.sha256(pod.getSpec().toString() + settings.network()));
        return pod;
    }

    private Container prepare(String script, List<Volume> volumes, PodSettings settings, boolean asRoot) {
        Container prepare = container("prepare", script, settings)
                .withVolumeMounts(volumes.stream()
                        .map(volume -> mount(volume.getName(), null, "/" + volume.getName(), false))
                        .toList())
                .build();
        if (asRoot) {
            prepare.getSecurityContext().setRunAsUser(0L);
            prepare.getSecurityContext().setRunAsNonRoot(false);
        }
        return prepare;
    }

    /**
     * The pod of {@link ClaimFiles}. It has the sandbox's user and capabilities, and reserves next to nothing.
     *
     * @param node where the sandbox runs, if it does, since the claim can be on only one node
     * @param rootPrepares as for {@link #pod}
     */
    Pod files(MachineSpec spec, Optional<String> node, boolean rootPrepares) {
        String key = spec.placement().key();
        var settings =
                new PodSettings(spec.image(), spec.limits(), Network.NONE, spec.options(KubernetesOptions.class));
        Container container = sandbox(AWAIT_COPY, settings)
                .withVolumeMounts(mount("own", null, ClaimFiles.MOUNT, false))
                .build();
        container.getResources().setRequests(PodResources.of(Limits.NONE).getRequests());
        Pod pod = base("mikan-files-" + Hex.random(8), settings, container);
        List<Volume> volumes = List.of(claim("own", names.sandbox(key)));
        pod.getMetadata().getLabels().put(ObjectNames.FILES_OF, key);
        pod.getSpec().setVolumes(volumes);
        if (rootPrepares) {
            pod.getSpec()
                    .setInitContainers(
                            List.of(prepare("chmod a+rwx /own\n" + PREPARE.text(), volumes, settings, true)));
        }
        node.ifPresent(name -> pod.getSpec()
                .setAffinity(new AffinityBuilder()
                        .withNewNodeAffinity()
                        .withNewRequiredDuringSchedulingIgnoredDuringExecution()
                        .addNewNodeSelectorTerm()
                        .withMatchFields(new NodeSelectorRequirement("metadata.name", "In", List.of(name)))
                        .endNodeSelectorTerm()
                        .endRequiredDuringSchedulingIgnoredDuringExecution()
                        .endNodeAffinity()
                        .build()));
        return pod;
    }

    /** A pod with no volumes that ends at once, to learn whether these settings can run at all. */
    Pod trial(String name, PodSettings settings) {
        return base(name, settings, sandbox("exit 0", settings).build());
    }

    /** A trial pod that waits for a {@link NetworkPolicyProbe}. */
    Pod trialToProbe(String name, PodSettings settings) {
        Pod pod = probePod(name, settings);
        pod.getMetadata().getLabels().put(ObjectNames.TRIAL, name);
        return pod;
    }

    /**
     * The pod that a {@link NetworkPolicyProbe} connects to. It lacks the instance label, so that none of the sandboxes' policies
     * selects it. It prefers the node of the pod under test, which has the image.
     *
     * @param small whether it reserves next to nothing, instead of as much as a sandbox
     */
    Pod probeTarget(String name, Pod tested, PodSettings settings, boolean small) {
        Pod pod = probePod(name, settings);
        pod.getMetadata().getLabels().keySet().removeAll(List.of(ObjectNames.INSTANCE, ObjectNames.NETWORK));
        pod.getMetadata().getLabels().put(ObjectNames.PROBE, name);
        if (small) {
            Pods.container(pod)
                    .getResources()
                    .setRequests(PodResources.of(Limits.NONE).getRequests());
        }
        pod.getSpec()
                .setAffinity(new AffinityBuilder()
                        .withNewPodAffinity()
                        .addNewPreferredDuringSchedulingIgnoredDuringExecution()
                        .withWeight(100)
                        .withNewPodAffinityTerm()
                        .withTopologyKey("kubernetes.io/hostname")
                        .withLabelSelector(ObjectNames.selector(tested))
                        .endPodAffinityTerm()
                        .endPreferredDuringSchedulingIgnoredDuringExecution()
                        .endPodAffinity()
                        .build());
        return pod;
    }

    private Pod probePod(String name, PodSettings settings) {
        var volumes = new ArrayList<Volume>();
        var mounts = new ArrayList<VolumeMount>();
        addNetworkFiles(volumes, mounts);
        Pod pod = base(
                name,
                settings,
                sandbox(AWAIT_PROBE, settings).withVolumeMounts(mounts).build());
        pod.getSpec().setVolumes(volumes);
        return pod;
    }

    /** An empty directory, which {@link NetworkFileCopies} fills. */
    private static void addNetworkFiles(List<Volume> volumes, List<VolumeMount> mounts) {
        volumes.add(inMemory("network", NETWORK_FILES_BYTES));
        mounts.add(mount("network", null, NetworkFiles.GUEST_DIRECTORY, false));
    }

    /** Whether an existing pod was made from the same request. */
    static boolean same(Pod existing, Pod wanted) {
        return Objects.equals(
                existing.getMetadata().getAnnotations().get(SPEC_HASH),
                wanted.getMetadata().getAnnotations().get(SPEC_HASH));
    }

    Optional<Drift> drift(Pod pod, PodSettings settings) {
        return fixedSettings(settings).stream()
                .filter(setting -> !setting.value()
                        .equals(pod.getMetadata()
                                .getAnnotations()
                                .getOrDefault(setting.annotation(), UNRECORDED.get(setting.annotation()))))
                .map(setting -> new Drift("its " + setting.name() + " changed", setting.unsafeWhenStale()))
                .max(Comparator.comparing(Drift::unsafe));
    }

    private List<FixedSetting> fixedSettings(PodSettings settings) {
        String shared = settings.options()
                .sharedClaim()
                .map(claim -> claim + (settings.options().sharedReadOnly() ? ":ro" : ""))
                .orElse("");
        SystemOptions system = settings.options().system();
        return List.of(
                new FixedSetting("mikan.image", "image", settings.image(), false),
                new FixedSetting(
                        ObjectNames.NETWORK,
                        "network setting",
                        network(settings),
                        settings.network() != Network.BRIDGE),
                new FixedSetting("mikan.user", "user", settings.options().user().orElse(""), false),
                new FixedSetting("mikan.shared", "shared claim", shared, true),
                new FixedSetting(INSTALL, "install setting", String.valueOf(system.install()), !system.install()),
                new FixedSetting(SHM_BYTES, "shared memory size", String.valueOf(system.shmBytes()), false),
                new FixedSetting(
                        "mikan.runtime",
                        "runtime class",
                        settings.options().runtimeClass().orElse(""),
                        false));
    }

    private static String network(PodSettings settings) {
        return settings.network().name().toLowerCase(Locale.ROOT);
    }

    private Pod base(String name, PodSettings settings, Container container) {
        KubernetesOptions placement = settings.options();
        Pod pod = new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels(names.labels())
                .addToLabels(ObjectNames.NETWORK, network(settings))
                .endMetadata()
                .withNewSpec()
                .withContainers(container)
                .withHostname("sandbox")
                // A pod that ends counts as stopped. A restart would bring back its boosted limits.
                .withRestartPolicy("Never")
                .withTerminationGracePeriodSeconds(2L)
                // That makes the runtime's pause process the init, and it reaps orphans.
                .withShareProcessNamespace(true)
                .withAutomountServiceAccountToken(false)
                .withEnableServiceLinks(false)
                .withSecurityContext(security(settings.options().user()))
                .withRuntimeClassName(placement.runtimeClass().orElse(null))
                .withNodeSelector(new TreeMap<>(placement.nodeSelector()))
                .withTolerations(placement.tolerations().stream()
                        .map(PodTemplate::toleration)
                        .toList())
                .withImagePullSecrets(placement.pullSecrets().stream()
                        .map(LocalObjectReference::new)
                        .toList())
                .endSpec()
                .build();
        if (settings.isFiltered()) {
            // The helper answers DNS, and listens on ports 53, 80 and 443 with no capability.
            pod.getSpec().setDnsPolicy("None");
            pod.getSpec()
                    .setDnsConfig(new PodDNSConfigBuilder()
                            .withNameservers("127.0.0.1")
                            .build());
            pod.getSpec()
                    .getSecurityContext()
                    .setSysctls(List.of(new Sysctl("net.ipv4.ip_unprivileged_port_start", "0")));
        }
        return pod;
    }

    private ContainerBuilder sandbox(String script, PodSettings settings) {
        return container(CONTAINER, script, settings)
                .editSecurityContext()
                .editCapabilities()
                .withAdd(settings.options()
                        .system()
                        .capabilities(!settings.options().namesOrdinaryUser()))
                .endCapabilities()
                .endSecurityContext();
    }

    private ContainerBuilder container(String name, String script, PodSettings settings) {
        return new ContainerBuilder()
                .withName(name)
                .withImage(settings.image())
                // Kubernetes expands $(NAME) in a command, and turns $$ into $.
                .withCommand("sh", "-c", script.replace("$", "$$"))
                .withWorkingDir("/")
                .withResources(PodResources.of(settings.limits()))
                .withTerminationMessagePolicy("FallbackToLogsOnError")
                .withNewSecurityContext()
                .withAllowPrivilegeEscalation(false)
                .withNewCapabilities()
                .withDrop("ALL")
                .endCapabilities()
                .endSecurityContext();
    }

    private static PodSecurityContext security(Optional<String> user) {
        var security = new PodSecurityContextBuilder()
                .withNewSeccompProfile()
                .withType("RuntimeDefault")
                .endSeccompProfile()
                .withFsGroup(VOLUME_GROUP)
                .withFsGroupChangePolicy("OnRootMismatch");
        if (user.isPresent()) {
            Matcher ids = USER.matcher(user.get());
            if (!ids.matches()) {
                throw new MikanException(
                        Kind.INVALID,
                        "Kubernetes takes a user only by number, and sandbox.image.user is " + Text.quoted(user.get())
                                + ". Write it such as \"1000:1000\".");
            }
            long uid = Long.parseLong(ids.group(1));
            security.withRunAsUser(uid)
                    .withRunAsNonRoot(uid != 0)
                    .withRunAsGroup(ids.group(2) == null ? null : Long.valueOf(ids.group(2)));
        }
        return security.build();
    }

    private static Toleration toleration(KubernetesOptions.Toleration given) {
        return new TolerationBuilder()
                .withKey(given.key().orElse(null))
                .withOperator(given.operator().orElse(null))
                .withValue(given.value().orElse(null))
                .withEffect(given.effect().orElse(null))
                .withTolerationSeconds(given.tolerationSeconds().orElse(null))
                .build();
    }

    private static Volume claim(String name, String claim) {
        return new VolumeBuilder()
                .withName(name)
                .withNewPersistentVolumeClaim(claim, false)
                .build();
    }

    private static Volume inMemory(String name, long bytes) {
        return new VolumeBuilder()
                .withName(name)
                .withNewEmptyDir()
                .withMedium("Memory")
                .withSizeLimit(new Quantity(String.valueOf(bytes)))
                .endEmptyDir()
                .build();
    }

    private static VolumeMount mount(String volume, @Nullable String part, String target, boolean readOnly) {
        return new VolumeMountBuilder()
                .withName(volume)
                .withSubPath(part)
                .withMountPath(target)
                .withReadOnly(readOnly)
                .build();
    }
}
