package dev.mikan.spi;

import dev.mikan.Event;
import dev.mikan.internal.util.OwnVariables;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What a back end is given.
 *
 * @param stateDirectory it exists only once a conversation has been used; keep files in a directory named for the mode
 * @param instance 12 hex digits that stand for this state directory; label all that you create with it, and touch
 *     nothing else. The first call creates the state directory.
 * @param workspace absent when mikan was opened only to list, stop or remove
 * @param settings the settings in force; cheap to call
 * @param shellPools makes a {@link Runner} out of a way to start {@code sh} in a guest
 * @param events takes {@link Event.Progress} and {@link Event.Warning}
 */
public record BackendContext(
        Path stateDirectory,
        Supplier<String> instance,
        Optional<Path> workspace,
        Map<String, String> environment,
        Supplier<BackendSettings> settings,
        Locks locks,
        Function<ShellConnector, Runner> shellPools,
        Consumer<Event> events) {
    /** One of mikan's own variables: {@code MIKAN_NAME}, or else {@code NAME}. */
    public Optional<String> variable(String name) {
        return OwnVariables.get(environment, name);
    }

    /** Leaves the environment out, because it holds secrets. */
    @Override
    public String toString() {
        return "BackendContext[" + stateDirectory + "]";
    }
}
