package dev.mikan.backends.docker.engine;

import dev.mikan.Event;
import dev.mikan.internal.util.JsonValue;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Pulls one image with the user's Docker credentials, and reports progress about once a second. */
public final class ImagePull {
    private static final int MAX_MESSAGE_BYTES = 1 << 20;
    private static final long INTERVAL = Duration.ofSeconds(1).toNanos();

    private record Layer(long received, long size, boolean ready) {}

    private final String image;
    private final Consumer<Event> events;
    private final Map<String, Layer> layers = new HashMap<>();
    private long lastReport = System.nanoTime() - INTERVAL;

    private ImagePull(String image, Consumer<Event> events) {
        this.image = image;
        this.events = events;
    }

    public static void run(Engine engine, String image, Map<String, String> environment, Consumer<Event> events) {
        ImageReference reference = ImageReference.parse(image);
        events.accept(new Event.Progress("Pulling " + image));
        Optional<String> login = new RegistryLogin(environment, warning -> events.accept(new Event.Warning(warning)))
                .header(reference.registry());
        try {
            var unused = engine.stream(
                    "POST",
                    "/images/create?fromImage=" + Engine.escape(reference.repository()) + "&tag="
                            + Engine.escape(reference.version()),
                    login.map(header -> Map.of("X-Registry-Auth", header)).orElse(Map.of()),
                    new ImagePull(image, events)::follow);
        } catch (EngineException e) {
            String logIn = "docker login"
                    + (reference.registry().equals(ImageReference.HUB) ? "" : " " + reference.registry());
            throw e.explain(
                    "pull the image " + image,
                    e.messageContains("unauthorized", "denied", "auth")
                            ? "Check its name, and if it is private, run: " + logIn
                            : "Check its name, and that the engine can reach " + reference.registry() + ".");
        }
        events.accept(new Event.Progress("Pulled " + image));
    }

    /** Reads one JSON message a line. A pull that fails after it began still has the status 200. */
    private boolean follow(InputStream body) throws IOException {
        var line = new ByteArrayOutputStream();
        for (int next = body.read(); next >= 0; next = body.read()) {
            if (next == '\n') {
                take(JsonValue.parse(line.toByteArray()));
                line.reset();
            } else if (line.size() < MAX_MESSAGE_BYTES) {
                line.write(next);
            } else {
                throw new IOException("a progress message is longer than " + MAX_MESSAGE_BYTES + " bytes");
            }
        }
        take(JsonValue.parse(line.toByteArray()));
        return true;
    }

    private void take(JsonValue message) {
        String error = message.text("errorDetail", "message").isEmpty()
                ? message.text("error")
                : message.text("errorDetail", "message");
        if (!error.isEmpty()) {
            throw new EngineException(500, Transport.clause(error));
        }
        Layer was = layers.getOrDefault(message.text("id"), new Layer(0, 0, false));
        Layer now = switch (message.text("status")) {
            case "Pulling fs layer", "Waiting", "Extracting" -> was;
            case "Downloading" ->
                new Layer(
                        message.number("progressDetail", "current"), message.number("progressDetail", "total"), false);
            case "Download complete" -> new Layer(was.size(), was.size(), false);
            case "Pull complete", "Already exists" -> new Layer(was.size(), was.size(), true);
            default -> null;
        };
        if (now != null) {
            layers.put(message.text("id"), now);
            report();
        }
    }

    private void report() {
        long size = layers.values().stream().mapToLong(Layer::size).sum();
        if (size > 0 && System.nanoTime() - lastReport >= INTERVAL) {
            lastReport = System.nanoTime();
            events.accept(new Event.Progress(String.format(
                    Locale.ROOT,
                    "Pulling %s: %.1f of %.1f MB, %d of %d layers ready",
                    image,
                    layers.values().stream().mapToLong(Layer::received).sum() / 1e6,
                    size / 1e6,
                    layers.values().stream().filter(Layer::ready).count(),
                    layers.size())));
        }
    }
}
