package dev.mikan.backends.docker;

import dev.mikan.Finding;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.MachineSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Gives sandboxes a route to the outside, and none to each other. */
interface NetworkDriver {
    static NetworkDriver of(Engine engine, Supplier<String> instance) {
        return engine.podman() ? new UserModeNetwork(engine) : new BridgeNetworks(engine, instance);
    }

    /** The value for {@code NetworkMode}, and the network's id if that value names a network. */
    record ContainerNetwork(String mode, Optional<String> id) {
        static final ContainerNetwork NONE = new ContainerNetwork(ContainerConfig.NO_NETWORK, Optional.empty());
    }

    /** Gets the network ready for a new container. */
    ContainerNetwork prepare(MachineSpec spec);

    /** Gets the network ready for a stopped container. */
    default void reconnect(Container container, MachineSpec spec) {}

    /** Deletes the conversation's networks, except one that its running container uses. */
    default void release(String key, Optional<Container> container) {}

    /** The conversation's key for each network that exists, so a key may occur twice. */
    default List<String> keysWithNetworks() {
        return List.of();
    }

    Finding diagnose(BackendSettings settings);
}
