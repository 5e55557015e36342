package dev.mikan.backends.docker;

import dev.mikan.spi.Spares;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Finds and clears what a crash, or a stop from outside, has left on the engine: temporary containers, half-done
 * replacements, and the networks of sandboxes that no longer run.
 */
record ContainerLeftovers(ManagedContainers containers, NetworkDriver networks, ContainerLimits limits) {
    /** The conversations that may have any. */
    Set<String> keys() {
        var keys = new ArrayList<>(networks.keysWithNetworks());
        List<ManagedContainers.Listed> entries = containers.list(true);
        entries.stream()
                .filter(entry -> entry.running() && entry.networked())
                .forEach(entry -> keys.remove(entry.firstKey()));
        entries.stream()
                .filter(entry -> Spares.isSpare(entry.firstKey()) && keys.contains(entry.firstKey()))
                .forEach(entry -> keys.add(entry.key()));
        entries.stream().filter(ManagedContainers.Listed::temporary).forEach(entry -> keys.add(entry.key()));
        keys.removeIf(Spares::isSpare);
        return new TreeSet<>(keys);
    }

    void clear(String key) {
        for (String name : List.of(containers.inspectionName(key), containers.filesName(key))) {
            containers.named(key, name).ifPresent(leftover -> containers.remove(leftover.id()));
        }
        Optional<Container> container = recoverReplacement(key);
        releaseNetworks(key, container);
        if (container.filter(Container::running).isEmpty()) {
            limits.forget(key);
        }
    }

    /** Finishes or undoes an interrupted replacement, and returns the conversation's container. */
    Optional<Container> recoverReplacement(String key) {
        Optional<Container> current = containers.find(key);
        if (current.isPresent() && current.get().name().equals(containers.replacementName(key))) {
            containers.promote(key, current.get().id());
            return containers.find(key);
        }
        if (current.isPresent()) {
            containers
                    .named(key, containers.replacementName(key))
                    .ifPresent(leftover -> containers.remove(leftover.id()));
        }
        return current;
    }

    /** Also the network that the container had as a spare. */
    void releaseNetworks(String key, Optional<Container> container) {
        networks.release(key, container);
        container
                .map(Container::firstKey)
                .filter(Spares::isSpare)
                .ifPresent(first -> networks.release(first, container));
    }
}
