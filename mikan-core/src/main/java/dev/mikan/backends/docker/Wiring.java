package dev.mikan.backends.docker;

import dev.mikan.Finding;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.spi.BackendSettings;
import dev.mikan.spi.MachineSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** How a sandbox reaches the outside while it stays out of the other sandboxes' reach. */
interface Wiring {
    static Wiring of(Engine engine, Supplier<String> instance) {
        return engine.podman() ? new UserModeNetwork(engine) : new Networks(engine, instance);
    }

    /** What a container is put on: a {@code NetworkMode}, and the id of the network where that is one's name. */
    record Link(String mode, Optional<String> id) {
        static final Link NONE = new Link(Blueprint.NO_NETWORK, Optional.empty());
    }

    /** Gets the network ready for a new container. */
    Link prepare(MachineSpec spec);

    /** Gets the network ready for a stopped container. */
    default void reconnect(Container container, MachineSpec spec) {}

    /** Gives back all that the conversation holds but what its container is running on. */
    default void release(String key, Optional<Container> container) {}

    /** The key of its conversation for each network that is held. */
    default List<String> holders() {
        return List.of();
    }

    Finding diagnose(BackendSettings settings);
}
