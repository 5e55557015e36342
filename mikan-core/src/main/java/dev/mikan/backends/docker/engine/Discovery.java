package dev.mikan.backends.docker.engine;

import dev.mikan.MikanException;
import dev.mikan.internal.util.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the engine. One that the user chose is the only one tried; otherwise the usual sockets are, in order. */
public final class Discovery {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);

    /** An endpoint to try, and where it comes from, such as {@code DOCKER_HOST} or {@code Colima}. */
    record Candidate(String origin, Endpoint endpoint) {}

    private Discovery() {}

    /** Connects, or says what was tried and why each failed. */
    public static Engine connect(Map<String, String> environment) {
        return connect(candidates(environment, Path.of("/")), TIMEOUT);
    }

    static Engine connect(List<Candidate> candidates, Duration timeout) {
        var failures = new ArrayList<String>();
        for (Candidate candidate : candidates) {
            String reason = "no such socket";
            if (!(candidate.endpoint() instanceof Endpoint.Unix unix) || !Files.notExists(unix.socket())) {
                try {
                    return Engine.connect(candidate.endpoint(), timeout);
                } catch (EngineException e) {
                    reason = e.reason() + advice(e);
                }
            }
            failures.add(Text.line(candidate.endpoint().toString()) + " (" + candidate.origin() + "): " + reason);
        }
        throw new MikanException(
                MikanException.Kind.UNAVAILABLE,
                "No container engine answered. Tried " + String.join("; ", failures)
                        + ". Start Docker or Podman's socket, or set DOCKER_HOST to where one listens.");
    }

    private static String advice(EngineException failure) {
        if (failure.reason().contains("Permission denied")) {
            return ", so add this user to the group that owns the socket";
        }
        return failure.messageContains("https server") ? ", so set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH" : "";
    }

    /** The places to try. The machine-wide sockets are looked for under {@code root}. */
    static List<Candidate> candidates(Map<String, String> environment, Path root) {
        var config = new DockerConfig(environment);
        Optional<String> host = config.variable("DOCKER_HOST");
        if (host.isPresent()) {
            return List.of(
                    new Candidate("DOCKER_HOST", Endpoint.parse(host.get(), "DOCKER_HOST", certificates(config))));
        }
        String context =
                config.variable("DOCKER_CONTEXT").orElseGet(() -> config.main().text("currentContext"));
        if (!context.isEmpty() && !context.equals("default")) {
            return List.of(new Candidate("Docker context " + Text.quoted(context), config.context(context)));
        }
        Optional<Path> home = config.variable("HOME").map(Path::of);
        Optional<Path> runtime = config.variable("XDG_RUNTIME_DIR").map(Path::of);
        var usual = new ArrayList<Candidate>();
        add(usual, "Docker", Optional.of(root), "var/run/docker.sock");
        add(usual, "rootless Docker", runtime, "docker.sock");
        add(usual, "Docker Desktop", home, ".docker/run/docker.sock");
        add(usual, "Docker Desktop", home, ".docker/desktop/docker.sock");
        add(usual, "Colima", home, ".colima/default/docker.sock");
        add(usual, "Colima", home, ".config/colima/default/docker.sock");
        add(usual, "rootless Podman", runtime, "podman/podman.sock");
        add(usual, "Podman", Optional.of(root), "run/podman/podman.sock");
        add(usual, "Podman machine", home, ".local/share/containers/podman/machine/podman.sock");
        add(usual, "Podman machine", config.variable("TMPDIR").map(Path::of), "podman/podman-machine-default-api.sock");
        return usual;
    }

    private static void add(List<Candidate> candidates, String origin, Optional<Path> base, String socket) {
        base.ifPresent(
                directory -> candidates.add(new Candidate(origin, new Endpoint.Unix(directory.resolve(socket)))));
    }

    private static Optional<Path> certificates(DockerConfig config) {
        if (config.variable("DOCKER_TLS_VERIFY").isEmpty()
                && config.variable("DOCKER_TLS").isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(config.variable("DOCKER_CERT_PATH")
                .map(Path::of)
                .or(config::directory)
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.INVALID,
                        "TLS to the container engine is on, but DOCKER_CERT_PATH is not set. Point it at the"
                                + " directory that holds ca.pem, cert.pem and key.pem.")));
    }
}
