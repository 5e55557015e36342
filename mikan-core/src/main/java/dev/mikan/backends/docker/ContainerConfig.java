package dev.mikan.backends.docker;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Drift;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.MachineSpec.Mount;
import dev.mikan.spi.Network;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Builds the request that creates a container, and checks whether an existing container still matches it. */
final class ContainerConfig {
    static final String CREDENTIALS = "/run/mikan/credentials";
    static final String NO_NETWORK = "none";
    static final String FILTERED = "filtered";

    private static final String HOSTNAME = "sandbox";

    private ContainerConfig() {}

    /**
     * The request for a conversation's container. It holds no secret: vault values travel with each command.
     *
     * @param redirect changes the mounts of a spare
     */
    static Map<String, Object> sandbox(
            Engine engine,
            Image image,
            ImageInspector.ImageDetails details,
            MachineSpec spec,
            Map<String, String> ownLabels,
            NetworkDriver.ContainerNetwork network,
            Path stateDirectory,
            UnaryOperator<List<Mount>> redirect) {
        ContainerUser containerUser = details.containerUser();
        SystemOptions system = ImageOptions.of(spec).system();
        List<String> capabilities = system.capabilities(containerUser.isRoot());
        var mounts = new ArrayList<>(spec.mounts());
        var home = new Mount(spec.placement().home(), containerUser.imageHome(), false);
        // A temporary conversation's second path to its home may be the image's own.
        mounts.remove(home);
        mounts.add(home);
        mounts.add(new Mount(spec.placement().credentials(), CREDENTIALS, true));
        mounts.add(new Mount(InstalledHelper.directory(stateDirectory), InstalledHelper.GUEST_DIRECTORY, true));
        // A sandbox that can add users must be able to replace the file, so its first shell copies it into place.
        String passwd = capabilities.isEmpty() ? "/etc/passwd" : "/run/mikan/passwd";
        details.passwd().ifPresent(file -> mounts.add(new Mount(file, passwd, true)));
        if (spec.network() == Network.FILTERED) {
            mounts.addAll(ContainerRelay.mounts(stateDirectory, containerUser.isRoot()));
        }

        var labels = new HashMap<>(ownLabels);
        labels.putAll(Map.of(
                Labels.IMAGE,
                image.id(),
                Labels.IMAGE_CONTENT,
                image.content(),
                Labels.IMAGE_NAME,
                image.name(),
                Labels.MOUNTS,
                mounts(spec),
                Labels.NETWORK,
                network(spec),
                Labels.USER,
                user(spec),
                Labels.RUNTIME,
                ImageOptions.of(spec).runtime().orElse(""),
                Labels.INSTALL,
                String.valueOf(system.install()),
                Labels.SHM_BYTES,
                String.valueOf(system.shmBytes()),
                Labels.ACCESS,
                containerUser.access().label()));

        Map<String, Object> host =
                host(engine, redirect.apply(mounts), ImageOptions.of(spec).runtime(), capabilities);
        host.putAll(ContainerLimits.atCreation(spec.limits()));
        host.put("NetworkMode", network.mode());
        host.put("ShmSize", system.shmBytes());
        if (spec.network() == Network.FILTERED) {
            host.put("Sysctls", ContainerRelay.SYSCTLS);
        }
        if (spec.network() != Network.BRIDGE && !engine.podman()) {
            // Docker lists the host name only with an address on a network.
            host.put("ExtraHosts", List.of(HOSTNAME + ":127.0.0.1"));
        }
        Map<String, Object> request = request(image, labels, host);
        network.id()
                .ifPresent(id -> request.put(
                        "NetworkingConfig",
                        Map.of("EndpointsConfig", Map.of(network.mode(), Map.of("NetworkID", id)))));
        request.put("Hostname", HOSTNAME);
        request.put("User", containerUser.user());
        request.put("Env", List.of("HOME=" + containerUser.imageHome()));
        return request;
    }

    /** The request for a helper container. It has no network, and only the capabilities that are named. */
    static Map<String, Object> helper(
            Engine engine,
            Image image,
            Map<String, String> labels,
            List<Mount> mounts,
            Optional<String> runtime,
            List<String> capabilities) {
        Map<String, Object> request = request(image, labels, host(engine, mounts, runtime, capabilities));
        request.put("User", "0");
        return request;
    }

    /** The request for a container in which {@code doctor} tries the helper of the filtered network. */
    static Map<String, Object> relayTrial(Engine engine, Image image, Optional<String> runtime, Path stateDirectory) {
        Map<String, Object> host = host(engine, ContainerRelay.mounts(stateDirectory, true), runtime, List.of());
        host.put("Sysctls", ContainerRelay.SYSCTLS);
        return request(image, Map.of(), host);
    }

    private static Map<String, Object> request(Image image, Map<String, String> labels, Map<String, Object> host) {
        var request = new HashMap<String, Object>();
        // By id, so that this is the image that was inspected even if its tag has just moved.
        request.put("Image", image.id());
        // The main process is a shell that waits for input. Unlike sleep, it survives a command's "pkill sleep".
        request.put("Entrypoint", List.of("sh"));
        request.put("Cmd", List.of("-s"));
        request.put("OpenStdin", true);
        request.put("WorkingDir", "/");
        request.put("StopSignal", "SIGTERM");
        request.put("Healthcheck", Map.of("Test", List.of("NONE")));
        request.put("Labels", labels);
        request.put("HostConfig", host);
        return request;
    }

    private static Map<String, Object> host(
            Engine engine, List<Mount> mounts, Optional<String> runtime, List<String> capabilities) {
        var host = new HashMap<String, Object>();
        host.put("Init", true);
        host.put("CapDrop", List.of("ALL"));
        host.put("CapAdd", capabilities);
        host.put("SecurityOpt", List.of("no-new-privileges"));
        host.put("PidsLimit", CgroupLimits.MAX_PROCESSES);
        host.put("NetworkMode", NO_NETWORK);
        // A command can write to the main process's output, and must not fill the host's disk that way.
        host.put("LogConfig", Map.of("Type", "none"));
        runtime.ifPresent(name -> host.put("Runtime", name));
        if (engine.info().selinux()) {
            // Only the older Binds field can ask for the SELinux label that the mounts need.
            host.put(
                    "Binds",
                    mounts.stream()
                            .map(mount -> mount.source() + ":" + mount.target() + (mount.readOnly() ? ":ro,z" : ":z"))
                            .toList());
        } else {
            host.put(
                    "Mounts",
                    mounts.stream()
                            .map(mount -> Map.of(
                                    "Type",
                                    "bind",
                                    "Source",
                                    mount.source().toString(),
                                    "Target",
                                    mount.target(),
                                    "ReadOnly",
                                    mount.readOnly()))
                            .toList());
        }
        return host;
    }

    /** Refuses settings that the engine cannot honour, before anything is created. */
    static void checkEngine(Engine engine, ImageOptions options, Limits limits) {
        EngineInfo info = engine.info();
        ContainerLimits.checkEnforced(info, limits);
        if (info.remapsUsers()) {
            throw new MikanException(
                    MikanException.Kind.UNSUPPORTED,
                    "The container engine runs with userns-remap, so a sandbox could not write its own directory. Use a"
                            + " rootless engine, or one without that setting.");
        }
        Optional<String> runtime = options.runtime();
        if (runtime.isPresent() && engine.podman()) {
            // Podman would accept the request, and silently use its default runtime.
            if (!runtime.get().equals(info.defaultRuntime())) {
                throw new MikanException(
                        MikanException.Kind.UNSUPPORTED,
                        "Podman's socket cannot choose a runtime, and its own is " + info.defaultRuntime()
                                + ". Set runtime = \"" + runtime.get()
                                + "\" in containers.conf, or take out sandbox.image.runtime.");
            }
        } else if (runtime.isPresent()
                && !info.runtimes().contains(runtime.get())
                && !runtime.get().startsWith("io.containerd.")) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "The container engine has no runtime " + Text.quoted(runtime.get()) + ". Install it, or set"
                            + " sandbox.image.runtime to one of " + String.join(", ", new TreeSet<>(info.runtimes()))
                            + ".");
        }
    }

    /** Turns the engine's failure to create or start a container into an error with a fix. */
    static MikanException explain(Engine engine, EngineException refusal, String action, String fix) {
        Matcher path = Pattern.compile("(?:bind source path does not exist: |The path )(.+?)(?: is not shared.*)?$")
                .matcher(refusal.reason());
        return path.find() ? pathNotVisible(engine, path.group(1)) : refusal.explain(action, fix);
    }

    /** The error for an engine that cannot see this machine's files. */
    static MikanException pathNotVisible(Engine engine, String path) {
        return new MikanException(
                MikanException.Kind.UNAVAILABLE,
                "The container engine at " + engine.endpoint() + " cannot see " + Text.line(path)
                        + ", which a sandbox must mount. Run mikan on the engine's machine, or share the workspace and the"
                        + " state directory with it at the same paths.");
    }

    /**
     * Why a container no longer matches the spec. Unsafe reasons come first. A deleted image tag alone is none.
     *
     * @param mounts what {@link #mounts} gave for the container's present mounts
     */
    static Optional<Drift> drift(Container container, String mounts, MachineSpec spec, Engine engine) {
        if (!mounts.equals(mounts(spec))) {
            return Optional.of(new Drift("its mounts changed", true));
        }
        SystemOptions system = ImageOptions.of(spec).system();
        boolean installs = Boolean.parseBoolean(container.label(Labels.INSTALL));
        if (installs && !system.install()) {
            return Optional.of(new Drift("its install setting changed", true));
        }
        if (!container.label(Labels.NETWORK).equals(network(spec))) {
            return Optional.of(new Drift("the network setting changed", spec.network() != Network.BRIDGE));
        }
        if (!container.label(Labels.USER).equals(user(spec))) {
            return Optional.of(new Drift("its user changed", false));
        }
        if (!container
                .label(Labels.RUNTIME)
                .equals(ImageOptions.of(spec).runtime().orElse(""))) {
            return Optional.of(new Drift("its runtime changed", false));
        }
        if (installs != system.install()) {
            return Optional.of(new Drift("its install setting changed", false));
        }
        String shmBytes =
                container.labels().getOrDefault(Labels.SHM_BYTES, String.valueOf(SystemOptions.DEFAULTS.shmBytes()));
        if (!shmBytes.equals(String.valueOf(system.shmBytes()))) {
            return Optional.of(new Drift("its shared memory size changed", false));
        }
        boolean same = Image.inspect(engine, spec.image())
                .map(now -> now.isSourceOf(container::label))
                .orElse(spec.image().equals(container.label(Labels.IMAGE_NAME)));
        return same ? Optional.empty() : Optional.of(new Drift("its image changed", false));
    }

    static String mounts(MachineSpec spec) {
        var text = new StringJoiner("\n");
        for (Mount mount : spec.mounts()) {
            text.add(mount.source() + " " + mount.target() + (mount.readOnly() ? " ro" : " rw"));
        }
        return text.add(spec.placement().home().toString())
                .add(spec.placement().credentials().toString())
                .toString();
    }

    private static String network(MachineSpec spec) {
        return switch (spec.network()) {
            case BRIDGE -> "bridge";
            case NONE -> NO_NETWORK;
            case FILTERED -> FILTERED;
        };
    }

    /** Whether a container with this {@link Labels#NETWORK} is on a network of the engine's. */
    static boolean hasOwnNetwork(String label) {
        return !label.equals(NO_NETWORK) && !label.equals(FILTERED);
    }

    private static String user(MachineSpec spec) {
        return ImageOptions.of(spec).user().orElse("automatic") + " for " + StateDirectory.userId();
    }
}
