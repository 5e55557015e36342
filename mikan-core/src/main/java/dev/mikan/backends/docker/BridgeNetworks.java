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
 * On Docker, gives each running conversation its own bridge network, with a /29 from {@code sandbox.subnetPool}.
 *
 * <p>Processes need no lock to choose a range: the engine refuses one that overlaps another, and the loser tries the
 * next. Before Docker 25, two concurrent requests can create two networks with one name, so containers join by id.
 */
final class BridgeNetworks implements NetworkDriver {
    private static final String PREFIX = "mikan-sandbox-net-";
    private static final int MAX_ATTEMPTS = 32;

    /** A network on the engine. {@code instance} and {@code key} are empty if mikan did not create it. */
    record NetworkInfo(String id, String name, String instance, String key, List<Subnet> subnets) {}

    private final Engine engine;
    private final Supplier<String> instance;

    BridgeNetworks(Engine engine, Supplier<String> instance) {
        this.engine = engine;
        this.instance = instance;
    }

    private List<NetworkInfo> list(String query) {
        return engine.list(
                "/networks?" + query,
                item -> new NetworkInfo(
                        item.text("Id"),
                        item.text("Name"),
                        item.text("Labels", Labels.INSTANCE),
                        item.text("Labels", Labels.KEY),
                        item.items("IPAM", "Config").stream()
                                .flatMap(range -> Subnet.parse(range.text("Subnet")).stream())
                                .toList()));
    }

    @Override
    public ContainerNetwork prepare(MachineSpec spec) {
        NetworkInfo network =
                ensure(spec.placement().key(), ImageOptions.of(spec).subnetPool(), spec.notices());
        return new ContainerNetwork(network.name(), Optional.of(network.id()));
    }

    @Override
    public List<String> keysWithNetworks() {
        return own().stream().map(NetworkInfo::key).toList();
    }

    @Override
    public Finding diagnose(BackendSettings settings) {
        return EngineDoctor.subnets(settings, list(""), HostRoutes.read());
    }

    /** This state directory's networks. */
    List<NetworkInfo> own() {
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
    private NetworkInfo ensure(String key, Subnet pool, Consumer<String> notices) {

        var refused = new ArrayList<Subnet>();
        for (int attempt = 1; ; attempt++) {
            List<NetworkInfo> all = list("");
            List<NetworkInfo> mine = all.stream()
                    .filter(network ->
                            network.key().equals(key) && network.instance().equals(instance.get()))
                    .toList();
            if (mine.size() == 1) {
                return mine.getFirst();
            }
            // There can be two if a mikan was killed while it was creating the first.
            mine.forEach(this::delete);
            boolean nameTaken = mine.isEmpty()
                    && all.stream().anyMatch(network -> network.name().equals(PREFIX + key));
            String name = nameTaken ? suffixedName(key) : PREFIX + key;

            var used = new ArrayList<>(HostRoutes.read());
            all.forEach(network -> used.addAll(network.subnets()));
            used.addAll(refused);
            // Searching from the key's hash keeps a conversation's address stable, and makes collisions rare.
            int from = Math.floorMod((instance.get() + key).hashCode(), Math.max(1, pool.blocks()));
            Subnet subnet = pool.freeBlock(used, from).orElseThrow(() -> exhausted(pool));
            try {
                var made = new NetworkInfo(create(name, key, subnet), name, instance.get(), key, List.of(subnet));
                if (nameTaken) {
                    notices.accept("A network that mikan did not make for this state directory is called " + PREFIX
                            + key + ", so this sandbox's is " + name + ".");
                }
                return made;
            } catch (EngineException e) {
                if (attempt == MAX_ATTEMPTS || !e.messageContains("overlap", "already exists", "conflicts with")) {
                    throw e.explain("create the network " + name, "Run mikan doctor, which checks sandbox.subnetPool.");
                }
                if (!e.messageContains("already exists")) {
                    refused.add(subnet);
                }
            }
        }
    }

    private String create(String name, String key, Subnet subnet) {
        Map<String, String> labels = Map.of(Labels.INSTANCE, instance.get(), Labels.KEY, key);
        var ipam = Map.of("Config", List.of(Map.of("Subnet", subnet.toString())));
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
                        ipam));
    }

    private static MikanException exhausted(Subnet pool) {
        return new MikanException(
                MikanException.Kind.BUSY,
                "No address range is free in sandbox.subnetPool " + pool
                        + ": networks and this machine's routes use all of it."
                        + " Stop some sandboxes, or set it to an unused private range, such as 172.29.0.0/16.");
    }

    /** Connects a stopped container to a new network, if its old one was deleted when it stopped. */
    @Override
    public void reconnect(Container container, MachineSpec spec) {
        NetworkInfo network = ensure(container.firstKey(), ImageOptions.of(spec).subnetPool(), notice -> {});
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
            if (isNameOf(container.firstKey(), name)) {
                try {
                    engine.post(
                            "/networks/" + name + "/disconnect", Map.of("Container", container.id(), "Force", true));
                } catch (EngineException e) {
                    if (e.status() != 404 && !e.messageContains("not connected", "not found")) {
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

    private void delete(NetworkInfo network) {
        try {
            engine.delete("/networks/" + network.id());
        } catch (EngineException e) {
            // Either the operator has connected another container, or Docker's count of endpoints is wrong until it
            // restarts. Keep the network; the next start reuses it.
            if (!e.messageContains("active endpoints")) {
                throw e;
            }
        }
    }
}
