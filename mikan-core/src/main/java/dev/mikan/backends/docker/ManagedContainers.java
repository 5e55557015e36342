package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.spi.Spares;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Names, finds, creates and removes this state directory's containers.
 *
 * <p>A conversation's container has one of three names: the plain name, the suffixed name if another container has the
 * plain one, or the temporary name during a replacement. So a look-up takes at most three requests, however many
 * containers there are. A container counts as mikan's only if both its name and its labels match, because an image that
 * was committed from a sandbox passes the labels on to the user's own containers.
 */
final class ManagedContainers {
    private static final String PREFIX = "mikan-sandbox-";
    private static final Duration NAME_TIMEOUT = Duration.ofSeconds(30);

    /**
     * One container of a listing. {@code temporary} marks one that is used to replace a sandbox, inspect an image or copy files.
     */
    record Listed(
            String key,
            String firstKey,
            String id,
            boolean running,
            boolean networked,
            boolean temporary,
            boolean copiesFiles) {}

    private final Engine engine;
    private final Supplier<String> instance;
    private final Map<String, Container> seenRunning = new ConcurrentHashMap<>();

    ManagedContainers(Engine engine, Supplier<String> instance) {
        this.engine = engine;
        this.instance = instance;
    }

    static String plainName(String key) {
        return PREFIX + key;
    }

    /** Labels cannot change, so only its name says which conversation has claimed a spare. */
    static String keyOf(String firstKey, String name) {
        return Spares.isSpare(firstKey) && name.startsWith(PREFIX)
                ? name.substring(PREFIX.length()).replaceFirst("_.*", "")
                : firstKey;
    }

    /** The name to use when another container has the plain one. It cannot clash, because no key has an underscore. */
    String suffixedName(String key) {
        return PREFIX + key + "_" + instance.get();
    }

    /** The name of a replacement, until the old container is gone. */
    String replacementName(String key) {
        return suffixedName(key) + "_new";
    }

    /** The name of a container that is made for a moment, to read the image or to take back files. */
    String inspectionName(String key) {
        return suffixedName(key) + "_survey";
    }

    /** The name of the container through which snapshots are saved and restored. */
    String filesName(String key) {
        return suffixedName(key) + "_files";
    }

    /** The labels that make something this conversation's. */
    Map<String, String> labels(String key) {
        return Map.of(Labels.INSTANCE, instance.get(), Labels.KEY, key);
    }

    /** The conversation's container. A replacement is returned only once the old container is gone. */
    Optional<Container> find(String key) {
        Optional<Container> found = named(key, plainName(key))
                .or(() -> named(key, suffixedName(key)))
                .or(() -> named(key, replacementName(key)));
        if (found.isPresent() && found.get().running()) {
            seenRunning.put(key, found.get());
        } else {
            seenRunning.remove(key);
        }
        return found;
    }

    /** The last result of {@link #find}, if that container was running. It makes no request. */
    Optional<Container> lastSeen(String key) {
        return Optional.ofNullable(seenRunning.get(key));
    }

    Optional<Container> named(String key, String name) {
        return Container.inspect(engine, name)
                .filter(found -> owns(key, found) && !found.state().equals("removing"));
    }

    private boolean owns(String key, Container container) {
        return container.label(Labels.INSTANCE).equals(instance.get())
                && container.key().equals(key);
    }

    /** A full listing also drops from {@link #lastSeen} the containers that another process has removed. */
    List<Listed> list(boolean stoppedToo) {
        // Copied before the request, so that a container that is created meanwhile is not dropped.
        var gone = new HashMap<String, Container>(stoppedToo ? seenRunning : Map.of());
        List<Listed> entries =
                engine
                        .list("/containers/json?all=" + stoppedToo + "&" + Labels.filter(instance.get()), this::listed)
                        .stream()
                        .flatMap(Optional::stream)
                        .toList();
        entries.forEach(entry -> gone.remove(entry.key()));
        gone.forEach(seenRunning::remove);
        return entries;
    }

    /** Empty for a container that has mikan's labels and none of its names. */
    private Optional<Listed> listed(JsonValue item) {
        String firstKey = item.text("Labels", Labels.KEY);
        for (JsonValue listed : item.items("Names")) {
            String name = Container.bareName(listed.text());
            String key = keyOf(firstKey, name);
            boolean temporary = name.equals(replacementName(key))
                    || name.equals(inspectionName(key))
                    || name.equals(filesName(key));
            if (temporary || name.equals(plainName(key)) || name.equals(suffixedName(key))) {
                return Optional.of(new Listed(
                        key,
                        firstKey,
                        item.text("Id"),
                        Container.isRunning(item.text("State")),
                        ContainerConfig.hasOwnNetwork(item.text("Labels", Labels.NETWORK)),
                        temporary,
                        name.equals(filesName(key))));
            }
        }
        return Optional.empty();
    }

    /**
     * Creates a container and returns its id, or nothing if the name belongs to a container that is not this
     * conversation's. If it is the conversation's own, a mikan was killed while creating or removing it, so this
     * retries.
     */
    Optional<String> create(String key, String name, Map<String, Object> request) {
        return retryWhileNameTaken(key, name, () -> engine.create("/containers/create?name=" + name, request));
    }

    /** Like {@link #create}, for a name that includes the instance id, so that a conflict is an error. */
    String createOrRefuse(String key, String name, Map<String, Object> request) {
        return create(key, name, request)
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.CONFLICT,
                        "A container that mikan did not make is called " + name + ". Rename it or remove it."));
    }

    /** Renames a replacement or a spare to the plain name, or to the suffixed name if that is taken. */
    void promote(String key, String id) {
        seenRunning.values().removeIf(seen -> seen.id().equals(id));
        for (String name : List.of(plainName(key), suffixedName(key))) {
            Supplier<String> rename = () -> {
                engine.post("/containers/" + id + "/rename?name=" + name, null);
                return id;
            };
            if (Container.inspect(engine, name)
                            .filter(holder -> holder.id().equals(id))
                            .isPresent()
                    || retryWhileNameTaken(key, name, rename).isPresent()) {
                return;
            }
        }
    }

    private Optional<String> retryWhileNameTaken(String key, String name, Supplier<String> attempt) {
        long start = System.nanoTime();
        while (true) {
            try {
                return Optional.of(attempt.get());
            } catch (EngineException e) {
                if (!e.messageContains("already in use", "is in use", "already exists")
                        || System.nanoTime() - start > NAME_TIMEOUT.toNanos()) {
                    throw e;
                }
            }
            Optional<Container> holder = Container.inspect(engine, name);
            if (holder.isPresent() && !owns(key, holder.get())) {
                return Optional.empty();
            }
            // Remove it only if it never ran, and so holds no data.
            holder.filter(own -> own.state().equals("created")).ifPresent(own -> remove(own.id()));
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
    }

    /** Removes a container with its anonymous volumes, running or not. */
    void remove(String id) {
        remove(engine, id);
        seenRunning.values().removeIf(seen -> seen.id().equals(id));
    }

    static void remove(Engine engine, String id) {
        try {
            engine.delete("/containers/" + id + "?force=true&v=true");
        } catch (EngineException e) {
            if (!e.messageContains("already in progress")) {
                throw e;
            }
        }
    }
}
