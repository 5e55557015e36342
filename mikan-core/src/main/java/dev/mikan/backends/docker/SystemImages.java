package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.SavedSystems;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Saves containers' file systems as images. Each conversation has a repository, with a tag for each snapshot. After a
 * restore, the tag {@value #CURRENT} names the image that its container is made from.
 */
final class SystemImages implements SavedSystems {
    private static final String CURRENT = "system";

    /** Docker's storage takes 125 layers, and a container needs some of them. */
    private static final int MAX_LAYERS = 120;

    private final Engine engine;
    private final ManagedContainers containers;
    private final BackendContext context;
    private final Consumer<String> removeContainer;

    SystemImages(
            Engine engine, ManagedContainers containers, BackendContext context, Consumer<String> removeContainer) {
        this.engine = engine;
        this.containers = containers;
        this.context = context;
        this.removeContainer = removeContainer;
    }

    private String repository(String key) {
        return "localhost/mikan-snapshot-" + context.instance().get() + "-" + key;
    }

    private Optional<JsonValue> inspect(String reference) {
        return engine.find("/images/" + reference + "/json");
    }

    private Optional<JsonValue> inspect(String key, String tag) {
        return inspect(repository(key) + ":" + tag);
    }

    private static String label(JsonValue image, String name) {
        return image.text("Config", "Labels", name);
    }

    /** The id of the image to make the conversation's container from, if a restore left one that was made from {@code base}. */
    Optional<String> current(String key, Image base) {
        return inspect(key, CURRENT)
                .filter(image -> base.isSourceOf(name -> label(image, name)))
                .map(image -> image.text("Id"));
    }

    /** Call it once the conversation has no container that was made from a restored system. */
    void forgetCurrent(String key) {
        inspect(key, CURRENT).ifPresent(image -> untag(key, CURRENT, image.text("Id")));
    }

    @Override
    public Optional<Saved> save(String key, String id, boolean mayPause) {
        Container container = containers.find(key).orElse(null);
        if (container == null) {
            return inspect(key, CURRENT).map(image -> {
                tag(image.text("Id"), key, id);
                return new Saved(total(layers(label(image, Labels.LAYERS))), true);
            });
        }
        try {
            JsonValue measured = engine.get(container.path() + "/json?size=true");
            checkLayers(measured.text("Image"));
            String layers =
                    (container.label(Labels.LAYERS) + " " + id + "=" + Math.max(0, measured.number("SizeRw"))).strip();
            boolean still = commit(container, id, layers, mayPause && container.running()) || !container.running();
            return Optional.of(new Saved(total(layers(layers)), still));
        } catch (EngineException e) {
            throw e.explain("save the container's system", "Check the free space of the engine's storage.");
        }
    }

    private void checkLayers(String imageId) {
        int count = inspect(imageId)
                .map(image -> image.items("RootFS", "Layers").size())
                .orElse(0);
        if (count >= MAX_LAYERS) {
            throw new MikanException(
                    MikanException.Kind.TOO_LARGE,
                    "The container's system has " + count
                            + " layers, one more for each snapshot that was restored on top"
                            + " of another, and the engine takes no more. Run mikan rm, which gives it a new system and"
                            + " keeps its directory and $HOME.");
        }
    }

    /** Returns whether the container was paused meanwhile. */
    private boolean commit(Container container, String id, String layers, boolean pause) {
        String key = container.key();
        String changes = "LABEL " + Labels.LAYERS + "=\"" + layers + "\" " + Labels.SNAPSHOT_OF + "=" + repository(key);
        try {
            engine.postSlowly("/commit?container=" + container.id() + "&repo=" + Engine.escape(repository(key))
                    + "&tag=" + id + "&pause=" + pause + "&changes=" + Engine.escape(changes));
            return pause;
        } catch (EngineException e) {
            // An engine with no cgroups of its own cannot pause.
            if (pause && e.messageContains("paus", "freez")) {
                return commit(container, id, layers, false);
            }
            throw e;
        }
    }

    @Override
    public Optional<String> whyUnusable(String key, String id, MachineSpec spec) {
        JsonValue saved = inspect(key, id).orElse(null);
        if (saved == null) {
            return Optional.of("the engine no longer has the image " + repository(key) + ":" + id);
        }
        return Image.obtain(engine, spec.image(), context).isSourceOf(name -> label(saved, name))
                ? Optional.empty()
                : Optional.of("the system was saved on another image than today's " + spec.image());
    }

    @Override
    public void share(String key, String id, String otherKey) {
        tag(repository(key) + ":" + id, otherKey, id);
    }

    @Override
    public void use(String key, Optional<String> id) {
        removeContainer.accept(key);
        id.flatMap(tag -> inspect(key, tag)).ifPresent(image -> tag(image.text("Id"), key, CURRENT));
    }

    private void tag(String image, String key, String tag) {
        engine.post("/images/" + image + "/tag?repo=" + Engine.escape(repository(key)) + "&tag=" + tag, null);
    }

    @Override
    public void keepOnly(String key, Set<String> ids) {
        String prefix = repository(key) + ":";
        for (JsonValue image : list("reference", repository(key))) {
            for (JsonValue name : image.items("RepoTags")) {
                String tag = name.text().startsWith(prefix) ? name.text().substring(prefix.length()) : CURRENT;
                if (!tag.equals(CURRENT) && !ids.contains(tag)) {
                    untag(key, tag, image.text("Id"));
                }
            }
        }
        // A mikan that was killed may have left one between its tag and its deletion.
        list("label", Labels.SNAPSHOT_OF + "=" + repository(key)).stream()
                .filter(SystemImages::isUntagged)
                .forEach(image -> deleteUnused(image.text("Id")));
    }

    private List<JsonValue> list(String filter, String value) {
        return engine.get("/images/json?" + Engine.filters(Map.of(filter, List.of(value))))
                .items();
    }

    private static boolean isUntagged(JsonValue image) {
        return image.items("RepoTags").stream().allMatch(name -> name.text().startsWith("<none>"));
    }

    /** The engine must not prune, because it would also delete the operator's image if its tag has moved on. */
    private void untag(String key, String tag, String imageId) {
        var chain = new ArrayList<String>();
        for (Optional<JsonValue> image = inspect(imageId);
                image.isPresent() && !label(image.get(), Labels.SNAPSHOT_OF).isEmpty();
                image = image.map(child -> child.text("Parent"))
                        .filter(id -> !id.isEmpty())
                        .flatMap(this::inspect)) {
            chain.add(image.get().text("Id"));
        }
        engine.delete("/images/" + repository(key) + ":" + tag + "?noprune=true");
        chain.forEach(this::deleteUnused);
    }

    private void deleteUnused(String imageId) {
        try {
            if (inspect(imageId).filter(SystemImages::isUntagged).isPresent()) {
                engine.delete("/images/" + imageId + "?noprune=true");
            }
        } catch (EngineException e) {
            // If the engine refused, a later snapshot or a container is built on it, and it goes with the last of
            // those.
            if (e.status() == 0) {
                throw e;
            }
        }
    }

    @Override
    public long bytes(String key) {
        var all = new HashMap<String, Long>();
        list("reference", repository(key)).forEach(image -> all.putAll(layers(image.text("Labels", Labels.LAYERS))));
        return total(all);
    }

    private static Map<String, Long> layers(String label) {
        var sizes = new HashMap<String, Long>();
        Stream.of(label.split(" ", -1))
                .filter(word -> word.matches("\\w+=\\d{1,15}"))
                .map(word -> word.split("=", 2))
                .forEach(pair -> sizes.put(pair[0], Long.valueOf(pair[1])));
        return sizes;
    }

    private static long total(Map<String, Long> layers) {
        return layers.values().stream().mapToLong(Long::longValue).sum();
    }
}
