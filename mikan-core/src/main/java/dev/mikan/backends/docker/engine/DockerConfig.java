package dev.mikan.backends.docker.engine;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The configuration of the Docker command line. It is located through the given environment, not the process's own. */
final class DockerConfig {
    private static final int MAX_FILE_BYTES = 4 << 20;

    private final Map<String, String> environment;

    DockerConfig(Map<String, String> environment) {
        this.environment = environment;
    }

    Optional<String> variable(String name) {
        String value = environment.getOrDefault(name, "").strip();
        return value.isEmpty() ? Optional.empty() : Optional.of(value);
    }

    /** {@code DOCKER_CONFIG}, or else {@code ~/.docker}. */
    Optional<Path> directory() {
        return variable("DOCKER_CONFIG").map(Path::of).or(() -> variable("HOME").map(home -> Path.of(home, ".docker")));
    }

    /** The content of {@code config.json}. */
    JsonValue main() {
        return directory()
                .map(directory -> read(directory.resolve("config.json")))
                .orElse(JsonValue.MISSING);
    }

    /** The endpoint of a context, which Docker keeps in a directory named for the hash of its name. */
    Endpoint context(String name) {
        String hash = Hex.sha256(name);
        Optional<Path> contexts = directory().map(directory -> directory.resolve("contexts"));
        JsonValue docker = contexts.map(root -> read(root.resolve("meta/" + hash + "/meta.json")))
                .orElse(JsonValue.MISSING)
                .at("Endpoints", "docker");
        String origin = "The Docker context " + Text.quoted(name);
        if (docker.text("Host").isEmpty()) {
            throw new MikanException(
                    MikanException.Kind.NOT_FOUND,
                    origin + " does not exist. Choose one from docker context ls, or set DOCKER_HOST.");
        }
        Optional<Path> certificates = contexts.map(root -> root.resolve("tls/" + hash + "/docker"))
                .filter(directory -> Files.isDirectory(directory) || docker.flag("SkipTLSVerify"));
        return Endpoint.parse(docker.text("Host"), origin, certificates);
    }

    private static JsonValue read(Path file) {
        if (!Files.exists(file)) {
            return JsonValue.MISSING;
        }
        try (InputStream in = new FileInputStream(file.toFile())) {
            return JsonValue.parse(in.readNBytes(MAX_FILE_BYTES));
        } catch (IOException e) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "Could not read " + Text.line(file.toString()) + ": " + Text.clause(e)
                            + ". Mend it, or point DOCKER_CONFIG at another directory.",
                    e);
        }
    }
}
