package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.util.JsonValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Finds and names this state directory's containers. A conversation's container can have only three names, so finding
 * it costs the same however many there are. One is mikan's only if both its labels and its name say so: an image that
 * was committed from a sandbox passes the labels on to its user's own containers.
 */
final class OwnContainers {
    private static final String PREFIX = "mikan-sandbox-";
    private static final Duration NAME_PATIENCE = Duration.ofSeconds(30);

    /** One line of the engine's listing. {@code passing} marks a successor or a survey, which only a crash leaves. */
    record Entry(String key, String id, boolean running, boolean networked, boolean passing) {}

    private final Engine engine;
    private final Supplier<String> instance;
    private final Map<String, Container> seenRunning = new ConcurrentHashMap<>();

    OwnContainers(Engine engine, Supplier<String> instance) {
        this.engine = engine;
        this.instance = instance;
    }

    static String plainName(String key) {
        return PREFIX + key;
    }

    /** The name for when a stranger holds the plain one. No key has an underscore. */
    String suffixedName(String key) {
        return PREFIX + key + "_" + instance.get();
    }

    /** The name of a replacement, until the old container is gone. */
    String successorName(String key) {
        return suffixedName(key) + "_new";
    }

    /** The name of a container that is made only to read the image. */
    String surveyName(String key) {
        return suffixedName(key) + "_survey";
    }

    /** The labels that make something this conversation's. */
    Map<String, String> labels(String key) {
        return Map.of(Labels.INSTANCE, instance.get(), Labels.KEY, key);
    }

    /** The conversation's container. A successor counts once the one before it is gone. */
    Optional<Container> find(String key) {
        Optional<Container> found = named(key, plainName(key))
                .or(() -> named(key, suffixedName(key)))
                .or(() -> named(key, successorName(key)));
        if (found.isPresent() && found.get().running()) {
            seenRunning.put(key, found.get());
        } else {
            seenRunning.remove(key);
        }
        return found;
    }

    /** What {@link #find} last gave, if that was running. */
    Optional<Container> lastSeen(String key) {
        return Optional.ofNullable(seenRunning.get(key));
    }

    Optional<Container> named(String key, String name) {
        return Container.inspect(engine, name)
                .filter(found -> owns(key, found) && !found.state().equals("removing"));
    }

    private boolean owns(String key, Container container) {
        return container.label(Labels.INSTANCE).equals(instance.get())
                && container.label(Labels.KEY).equals(key);
    }

    /** A full listing also drops from {@link #lastSeen} the containers that another process has removed. */
    List<Entry> list(boolean stoppedToo) {
        // Copied before the request, so that a container that is created meanwhile is not dropped.
        var gone = new HashMap<String, Container>(stoppedToo ? seenRunning : Map.of());
        var entries = new ArrayList<Entry>();
        for (JsonValue item : engine.get("/containers/json?all=" + stoppedToo + "&" + Labels.filter(instance.get()))
                .items()) {
            String key = item.text("Labels", Labels.KEY);
            gone.remove(key);
            for (JsonValue listed : item.items("Names")) {
                String name = Container.bareName(listed.text());
                boolean passing = name.equals(successorName(key)) || name.equals(surveyName(key));
                if (passing || name.equals(plainName(key)) || name.equals(suffixedName(key))) {
                    entries.add(new Entry(
                            key,
                            item.text("Id"),
                            Container.isRunning(item.text("State")),
                            !item.text("Labels", Labels.NETWORK).equals(Blueprint.NO_NETWORK),
                            passing));
                }
            }
        }
        gone.forEach(seenRunning::remove);
        return entries;
    }

    /**
     * Creates a container under a name, and gives its id, or nothing if a stranger holds the name. The caller knows of no
     * container of its own there, so one that turns up was still being made or removed for a mikan that was killed.
     */
    Optional<String> create(String key, String name, Map<String, Object> request) {
        return claim(key, name, () -> engine.create("/containers/create?name=" + name, request));
    }

    /** Like {@link #create}, for a name that holds the instance and so is nobody else's to take. */
    String createUnshared(String key, String name, Map<String, Object> request) {
        return create(key, name, request)
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.CONFLICT,
                        "A container that mikan did not make is called " + name + ". Rename it or remove it."));
    }

    /** Gives a successor the name of the container that it replaced. */
    void promote(String key, String id) {
        for (String name : List.of(plainName(key), suffixedName(key))) {
            Supplier<String> rename = () -> {
                engine.post("/containers/" + id + "/rename?name=" + name, null);
                return id;
            };
            if (Container.inspect(engine, name)
                            .filter(holder -> holder.id().equals(id))
                            .isPresent()
                    || claim(key, name, rename).isPresent()) {
                return;
            }
        }
    }

    private Optional<String> claim(String key, String name, Supplier<String> attempt) {
        long start = System.nanoTime();
        while (true) {
            try {
                return Optional.of(attempt.get());
            } catch (EngineException e) {
                if (!e.says("already in use", "is in use", "already exists")
                        || System.nanoTime() - start > NAME_PATIENCE.toNanos()) {
                    throw e;
                }
            }
            Optional<Container> holder = Container.inspect(engine, name);
            if (holder.isPresent() && !owns(key, holder.get())) {
                return Optional.empty();
            }
            // Only one that never ran is in the way: it holds nothing.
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
            if (!e.says("already in progress")) {
                throw e;
            }
        }
    }
}
