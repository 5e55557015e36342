package dev.mikan.docker;

import dev.mikan.Finding;
import dev.mikan.backend.MachineSpec;
import dev.mikan.docker.engine.Engine;
import dev.mikan.settings.Settings;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** How a sandbox reaches the outside while it stays out of the other sandboxes' reach. */
interface Wiring {
    static Wiring of(Engine engine, Supplier<String> instance) {
        return engine.podman() ? new UserModeNetwork(engine) : new Networks(engine, instance);
    }

    /** Gets the network ready for a new container, and gives its {@code NetworkMode}. */
    String prepare(MachineSpec spec);

    /** Gets the network ready for a stopped container. */
    default void reconnect(Container container, MachineSpec spec) {}

    /** Gives back what the conversation holds. Its container, if it has one, must not be running on it. */
    default void release(String key, Optional<Container> container) {}

    /** The keys of the conversations that hold something. */
    default Set<String> holders() {
        return Set.of();
    }

    Finding diagnose(Settings settings);
}
