package dev.mikan.backends.docker;

import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.MachineSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * On Docker, a bridge network for each running conversation, cut from {@code sandbox.subnetPool}. The engine refuses a range that
 * overlaps another, so processes need no lock among them: whoever loses takes the next.
 *
 * <p>Before Docker 25, two requests at once can make two networks of one name, so containers join them by id.
 */
final class Networks implements Wiring {
    private static final String PREFIX = "mikan-sandbox-net-";
    private static final int ATTEMPTS = 32;

    /** A network on the engine. The labels are empty for a stranger's. */
    record Network(String id, String name, String instance, String key, List<Subnet> subnets) {}

    private final Engine engine;
    private final Supplier<String> instance;

    Networks(Engine engine, Supplier<String> instance) {
        this.engine = engine;
        this.instance = instance;
    }

    private List<Network> list(String query) {
        return engine.get("/networks?" + query).items().stream()
                .map(item -> new Network(
                        item.text("Id"),
                        item.text("Name"),
                        item.text("Labels", Labels.INSTANCE),
                        item.text("Labels", Labels.KEY),
                        item.items("IPAM", "Config").stream()
                                .flatMap(range -> Subnet.parse(range.text("Subnet")).stream())
                                .toList()))
                .toList();
    }

    @Override
    public Link prepare(MachineSpec spec) {
        Network network = ensure(spec.placement().key(), ImageOptions.of(spec).subnetPool(), spec.notices());
        return new Link(network.name(), Optional.of(network.id()));
    }

    @Override
    public List<String> holders() {
        return own().stream().map(Network::key).toList();
    }

    @Override
    public Finding diagnose(BackendSettings settings) {
        return Doctor.subnets(settings, list(""), HostRoutes.read());
    }

    /** This state directory's networks. */
    List<Network> own() {
        return list(Labels.filter(instance.get()));
    }

    /** Whether a network of this name would be this conversation's. */
    private boolean isNameOf(String key, String name) {
        return name.equals(PREFIX + key) || name.equals(suffixedName(key));
    }

    private String suffixedName(String key) {
        return PREFIX + key + "_" + instance.get();
    }

    /** The conversation's network, made if it is missing. */
    private Network ensure(String key, Subnet pool, Consumer<String> notices) {

        var refused = new ArrayList<Subnet>();
        for (int attempt = 1; ; attempt++) {
            List<Network> all = list("");
            List<Network> mine = all.stream()
                    .filter(network ->
                            network.key().equals(key) && network.instance().equals(instance.get()))
                    .toList();
            if (mine.size() == 1) {
                return mine.getFirst();
            }
            // There are two if a mikan was killed while it waited for the first.
            mine.forEach(this::delete);
            boolean held = mine.isEmpty()
                    && all.stream().anyMatch(network -> network.name().equals(PREFIX + key));
            String name = held ? suffixedName(key) : PREFIX + key;

            var used = new ArrayList<>(HostRoutes.read());
            all.forEach(network -> used.addAll(network.subnets()));
            used.addAll(refused);
            // Starting from the key keeps a conversation's address the same, and others who start now out of its way.
            int from = Math.floorMod((instance.get() + key).hashCode(), Math.max(1, pool.pieces()));
            Subnet subnet = pool.freePiece(used, from).orElseThrow(() -> exhausted(pool));
            try {
                var made = new Network(create(name, key, subnet), name, instance.get(), key, List.of(subnet));
                if (held) {
                    notices.accept("A network that mikan did not make for this state directory is called " + PREFIX
                            + key + ", so this sandbox's is " + name + ".");
                }
                return made;
            } catch (EngineException e) {
                if (attempt == ATTEMPTS || !e.says("overlap", "already exists", "conflicts with")) {
                    throw e.explain("create the network " + name, "Run mikan doctor, which checks sandbox.subnetPool.");
                }
                if (!e.says("already exists")) {
                    refused.add(subnet);
                }
            }
        }
    }

    private String create(String name, String key, Subnet subnet) {
        Map<String, String> labels = Map.of(Labels.INSTANCE, instance.get(), Labels.KEY, key);
        return engine.create(
                "/networks/create",
                Map.of(
                        "Name",
                        name,
                        "Driver",
                        "bridge",
                        "CheckDuplicate",
                        true,
                        "EnableIPv6",
                        false,
                        "Labels",
                        labels,
                        "IPAM",
                        Map.of("Config", List.of(Map.of("Subnet", subnet.toString())))));
    }

    private static MikanException exhausted(Subnet pool) {
        return new MikanException(
                MikanException.Kind.BUSY,
                "No address range is free in sandbox.subnetPool " + pool
                        + ": networks and this machine's routes use all of it."
                        + " Stop some sandboxes, or set it to an unused private range, such as 172.29.0.0/16.");
    }

    /** Connects a stopped container to its network, in place of one that was given back since it last ran. */
    @Override
    public void reconnect(Container container, MachineSpec spec) {
        Network network = ensure(spec.placement().key(), ImageOptions.of(spec).subnetPool(), notice -> {});
        if (network.id().equals(container.networks().get(network.name()))) {
            return;
        }
        detach(container);
        engine.post(
                "/networks/" + network.id() + "/connect",
                Map.of("Container", container.id(), "EndpointConfig", Map.of("NetworkID", network.id())));
    }

    /** Leaves alone any other network that the operator has connected it to. */
    private void detach(Container container) {
        for (String name : container.networks().keySet()) {
            if (isNameOf(container.label(Labels.KEY), name)) {
                try {
                    engine.post(
                            "/networks/" + name + "/disconnect", Map.of("Container", container.id(), "Force", true));
                } catch (EngineException e) {
                    if (e.status() != 404 && !e.says("not connected", "not found")) {
                        throw e;
                    }
                }
            }
        }
    }

    @Override
    public void release(String key, Optional<Container> container) {
        container.filter(found -> !found.running()).ifPresent(this::detach);
        Map<String, String> inUse =
                container.filter(Container::running).map(Container::networks).orElse(Map.of());
        list(Engine.filters(Map.of("label", List.of(Labels.INSTANCE + "=" + instance.get(), Labels.KEY + "=" + key))))
                .stream()
                .filter(network ->
                        network.key().equals(key) && network.instance().equals(instance.get()))
                .filter(network -> !inUse.containsValue(network.id()))
                .forEach(this::delete);
    }

    private void delete(Network network) {
        try {
            engine.delete("/networks/" + network.id());
        } catch (EngineException e) {
            // The operator has connected a container of their own, or Docker has miscounted, which lasts until it
            // restarts. The network stays, and is used again.
            if (!e.says("active endpoints")) {
                throw e;
            }
        }
    }
}
