package dev.mikan.backends.docker;

import static java.util.Objects.requireNonNull;

import dev.mikan.Finding;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.guest.relay.Relay;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.GuestLayout;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The checks of {@code mikan doctor} for both modes. They pull no image and start none of the user's containers. */
final class EngineDoctor {
    private static final Duration HELPER_TIMEOUT = Duration.ofSeconds(30);

    private static final String TRIAL_DIRECTORY = "/mikan-trial";

    private EngineDoctor() {}

    static List<Finding> ofContainer(Engine engine, Container container, BackendContext context) {
        var findings = new ArrayList<>(List.of(engine(engine)));
        String name = container.name();
        if (!container.running()) {
            findings.add(Finding.warning(
                    "container",
                    name + " is stopped, so its tools were not checked. The first command starts it, as does: "
                            + engine.tool() + " start " + name));
            return findings;
        }
        findings.add(check("container", () -> {
            OneShotExec.checkShell(engine, container.id(), context);
            return OneShotExec.run(engine, container.id(), "cd " + GuestLayout.WORKSPACE + " && echo there")
                            .strip()
                            .equals("there")
                    ? Finding.ok("container", name + " runs, and has the tools that commands need")
                    : Finding.problem(
                            "container",
                            name + " has no " + GuestLayout.WORKSPACE
                                    + ", where commands start. Create it anew with -v WORKSPACE:"
                                    + GuestLayout.WORKSPACE
                                    + ".");
        }));
        return findings;
    }

    static List<Finding> ofImage(Engine engine, String image, BackendContext context) {
        BackendSettings settings = context.settings().get();
        var findings = new ArrayList<>(List.of(
                engine(engine),
                check("limits", () -> limits(engine.info(), settings)),
                check("image", () -> image(engine, image, settings, context)),
                check("network", () -> switch (settings.network()) {
                    case NONE -> Finding.ok("network", "sandboxes have no network");
                    case BRIDGE -> NetworkDriver.of(engine, context.instance()).diagnose(settings);
                    case FILTERED -> filteredNetwork(engine, image, settings, context);
                })));
        if (settings.network() == Network.BRIDGE && !engine.podman()) {
            findings.add(check("bridges", () -> bridges(engine.info().release(), settings)));
        }
        return findings;
    }

    /** Before 28, Docker removes its rule between bridges and adds it again whenever a network is created. */
    static Finding bridges(String release, BackendSettings settings) {
        if (!release.matches("(1?\\d|2[0-7])\\..*")) {
            return Finding.ok("bridges", "Docker's firewall rules keep sandboxes' networks apart");
        }
        Subnet pool = settings.options(ImageOptions.class).subnetPool();
        return Finding.warning(
                "bridges",
                "on Docker " + Text.line(release) + ", sandboxes can reach each other's ports for a moment whenever a"
                        + " network is created. Use Docker 28 or newer, or set sandbox.network to \"filtered\", or run this"
                        + " on the engine's host at each boot, which mikan cannot check: iptables -t mangle -A FORWARD -s "
                        + pool + " -d " + pool + " -j DROP");
    }

    private static Finding filteredNetwork(
            Engine engine, String name, BackendSettings settings, BackendContext context) {
        Optional<Image> image = Image.inspect(engine, name);
        if (image.isEmpty()) {
            return Finding.warning(
                    "network", "The filtered network was not tried, because " + name + " is not on the engine.");
        }
        Optional<String> runtime = settings.options(ImageOptions.class).runtime();
        return inTrialContainer(
                engine,
                name,
                ContainerConfig.relayTrial(engine, image.get(), runtime, context.stateDirectory()),
                id -> {
                    try {
                        Relay.tryOut(receiver -> ContainerRelay.exec(engine, id, receiver), HELPER_TIMEOUT);
                        return Finding.ok("network", "filtered: the helper runs in " + name);
                    } catch (IOException e) {
                        return Finding.problem(
                                "network",
                                "The helper of the filtered network does not run in " + name + ": " + Text.clause(e)
                                        + ". Check that the state directory is not mounted noexec, and that the runtime"
                                        + " lets it listen on ports 53, 80 and 443.");
                    }
                });
    }

    private static Finding check(String subject, Supplier<Finding> check) {
        try {
            return check.get();
        } catch (MikanException e) {
            return Finding.problem(subject, requireNonNull(e.getMessage()));
        }
    }

    private static Finding engine(Engine engine) {
        return check("engine", () -> {
            EngineInfo info = engine.info();
            return Finding.ok(
                    "engine",
                    (info.rootless() ? "rootless " : "") + (engine.podman() ? "Podman " : "Docker ")
                            + Text.line(info.release()) + " at " + engine.endpoint() + ", API " + engine.version()
                            + ", cgroup v" + Text.line(info.cgroupVersion()));
        });
    }

    static Finding limits(EngineInfo info, BackendSettings settings) {
        ContainerLimits.checkEnforced(
                info, settings.limits().or(settings.boost()).or(settings.max()));
        if (!info.limitsCpu() || !info.limitsMemory()) {
            return Finding.warning(
                    "limits",
                    "The engine cannot limit " + (info.limitsCpu() ? "memory" : "CPU")
                            + ", so such a limit would be refused. " + ContainerLimits.advice(info));
        }
        if (!info.limitsSwap()) {
            return Finding.warning(
                    "limits",
                    "The engine cannot limit swap, so a sandbox can swap beyond its memory limit. Boot its kernel with"
                            + " swapaccount=1, or turn swap off.");
        }
        return Finding.ok(
                "limits",
                "the engine enforces them, and has " + info.cpus() + " CPUs and "
                        + Limits.formatMemory(info.memoryBytes()) + " of memory");
    }

    private static Finding image(Engine engine, String name, BackendSettings settings, BackendContext context) {
        ContainerConfig.checkEngine(engine, settings.options(ImageOptions.class), Limits.NONE);
        Optional<Image> image = Image.inspect(engine, name);
        if (image.isEmpty()) {
            return Finding.warning(
                    "image",
                    name + " is not on the engine, so its tools were not checked. The first command pulls it, as does: "
                            + engine.tool() + " pull " + name);
        }
        List<Path> shared = Stream.concat(Stream.of(context.stateDirectory()), context.workspace().stream())
                .filter(Files::isDirectory)
                .toList();
        // In the state directory if there is one, because a running sandbox could swap what is in the workspace.
        Optional<Path> writable = shared.stream()
                .findFirst()
                .map(parent -> PrivateFiles.createDirectories(parent.resolve(PrivateFiles.temporaryName())));
        try {
            var mounts = new ArrayList<MachineSpec.Mount>();
            // Under SELinux, mounting a directory relabels it.
            if (!engine.info().selinux()) {
                shared.forEach(source -> mounts.add(new MachineSpec.Mount(source, "/mikan-" + mounts.size(), true)));
            }
            writable.ifPresent(source -> mounts.add(new MachineSpec.Mount(source, TRIAL_DIRECTORY, false)));
            Map<String, Object> request = ContainerConfig.helper(
                    engine,
                    image.get(),
                    Map.of(),
                    mounts,
                    settings.options(ImageOptions.class).runtime(),
                    List.of());
            String user = ContainerUser.HostUser.of(engine.info()).inContainer();
            request.put("User", user);
            return inTrialContainer(engine, name, request, id -> {
                OneShotExec.checkShell(engine, id, context);
                ContainerLimits.checkInCgroup(engine, id, Limits.NONE);
                writable.ifPresent(directory -> checkWrite(engine, id, user, directory));
                return Finding.ok("image", name + " starts, and has the tools that commands need");
            });
        } finally {
            writable.ifPresent(PrivateFiles::delete);
        }
    }

    private static void checkWrite(Engine engine, String id, String user, Path directory) {
        var unused = OneShotExec.run(engine, id, ": >" + TRIAL_DIRECTORY + "/written");
        if (Files.notExists(directory.resolve("written"))) {
            throw new MikanException(
                    MikanException.Kind.UNAVAILABLE,
                    "A container's user " + user + " could not write a directory of mikan's, so commands could not"
                            + " write theirs. Share the workspace and the state directory with the engine for writing,"
                            + " and run both as the same user.");
        }
    }

    private static Finding inTrialContainer(
            Engine engine, String name, Map<String, Object> request, Function<String, Finding> check) {
        String id = null;
        try {
            id = engine.create("/containers/create?name=mikan-doctor-" + Hex.random(6), request);
            engine.post("/containers/" + id + "/start", null);
            return check.apply(id);
        } catch (EngineException e) {
            throw ContainerConfig.explain(
                    engine, e, "start a container of " + name, "Check that the image has sh and suits this machine.");
        } finally {
            if (id != null) {
                ManagedContainers.remove(engine, id);
            }
        }
    }

    static Finding subnets(BackendSettings settings, List<BridgeNetworks.NetworkInfo> networks, List<Subnet> routes) {
        Subnet pool = settings.options(ImageOptions.class).subnetPool();
        var sandboxes = new ArrayList<Subnet>();
        var clashes = new LinkedHashMap<Subnet, String>();
        for (BridgeNetworks.NetworkInfo network : networks) {
            if (network.instance().isEmpty()) {
                network.subnets()
                        .forEach(range ->
                                clashes.put(range, "the network " + Text.line(network.name()) + " (" + range + ")"));
            } else {
                sandboxes.addAll(network.subnets());
            }
        }
        for (Subnet route : routes) {
            // Skip the routes that belong to the engine's own networks, which are already counted.
            if (Stream.concat(sandboxes.stream(), clashes.keySet().stream())
                    .noneMatch(known -> known.overlaps(route) && known.prefix() <= route.prefix())) {
                clashes.put(route, "this machine's route to " + route);
            }
        }
        clashes.keySet().removeIf(range -> !range.overlaps(pool));
        int room = pool.freeBlocks(List.copyOf(clashes.keySet()));
        String detail = "sandbox.subnetPool " + pool + " has room for " + room + " running sandboxes"
                + (clashes.isEmpty()
                        ? ""
                        : " beside " + clashes.values().stream().limit(3).collect(Collectors.joining(", ")))
                + (clashes.size() > 3 ? " and " + (clashes.size() - 3) + " more" : "");
        if (room >= settings.maxRunning()) {
            return Finding.ok("network", detail);
        }
        String fix = ", and sandbox.maxRunning is " + settings.maxRunning()
                + ". Set the pool to a larger or unused private range, such as 172.29.0.0/16.";
        return room == 0 ? Finding.problem("network", detail + fix) : Finding.warning("network", detail + fix);
    }
}
