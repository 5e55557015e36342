package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.backends.docker.engine.EngineException;
import dev.mikan.backends.docker.engine.ImagePull;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.spi.BackendContext;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * The part of an image's inspection that mikan uses.
 *
 * @param name as the user gave it
 * @param content a hash of its layers and configuration
 */
record Image(String name, String id, String content, String user, Map<String, String> environment) {
    static Optional<Image> inspect(Engine engine, String name) {
        try {
            return engine.find("/images/" + name + "/json").map(json -> {
                var environment = new HashMap<String, String>();
                for (JsonValue variable : json.items("Config", "Env")) {
                    String[] pair = variable.text().split("=", 2);
                    environment.put(pair[0], pair.length == 2 ? pair[1] : "");
                }
                return new Image(name, json.text("Id"), content(json), json.text("Config", "User"), environment);
            });
        } catch (EngineException e) {
            throw e.explain("look up the image " + name, "Check its name, such as image:alpine:3.");
        }
    }

    private static String content(JsonValue image) {
        return Hex.sha256(canonical(image.at("RootFS")) + canonical(image.at("Config")) + image.text("Architecture"));
    }

    private static String canonical(JsonValue json) {
        if (json.isObject()) {
            return new TreeMap<>(json.fields())
                    .entrySet().stream()
                            .map(field -> Hex.sha256(field.getKey()) + canonical(field.getValue()))
                            .collect(Collectors.joining(",", "{", "}"));
        }
        return json.value() instanceof List
                ? json.items().stream().map(Image::canonical).collect(Collectors.joining(",", "[", "]"))
                : Hex.sha256(String.valueOf(json.value()));
    }

    /**
     * Whether what has these labels was made from this image. The id alone does not tell: with the containerd image
     * store, each build gives a new one, even if nothing changed.
     */
    boolean isSourceOf(UnaryOperator<String> labels) {
        return id.equals(labels.apply(Labels.IMAGE)) || content.equals(labels.apply(Labels.IMAGE_CONTENT));
    }

    /** Returns the image, and pulls it if it is missing. Concurrent callers, in any process, share one pull. */
    static Image obtain(Engine engine, String name, BackendContext context) {
        return inspect(engine, name).orElseGet(() -> {
            Supplier<Image> pull = () -> inspect(engine, name).orElseGet(() -> pull(engine, name, context));
            // Taking a lock would create the state directory, even for an image that turns out not to exist.
            return Files.isDirectory(context.stateDirectory())
                    ? context.locks().call("image:pull:" + name, pull)
                    : pull.get();
        });
    }

    private static Image pull(Engine engine, String name, BackendContext context) {
        ImagePull.run(engine, name, context.environment(), context.events());
        return inspect(engine, name)
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.UNAVAILABLE,
                        "The image " + name + " was pulled, but the engine does not have it. Run: " + engine.tool()
                                + " pull " + name));
    }
}
