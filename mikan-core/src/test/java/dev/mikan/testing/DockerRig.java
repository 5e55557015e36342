package dev.mikan.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A real container engine for tests, with the test images. Asking for what it lacks skips the test. */
public final class DockerRig {
    /** The user of {@link #privateRegistry()}. */
    public static final String REGISTRY_USER = "mikan";

    private final String name;
    private final String host;
    private final Optional<Path> directory;

    private DockerRig(String name, String host, Optional<Path> directory) {
        this.name = name;
        this.host = host;
        this.directory = directory;
    }

    /** The Docker rig, or else the developer's own engine if {@code MIKAN_TEST_DOCKER_HOST} names it. */
    public static DockerRig docker() {
        String own = System.getenv().getOrDefault("MIKAN_TEST_DOCKER_HOST", "");
        return own.isEmpty() || Rigs.find("docker").isPresent()
                ? rig("docker")
                : new DockerRig("docker", own, Optional.empty());
    }

    public static DockerRig podman() {
        return rig("podman");
    }

    private static DockerRig rig(String name) {
        Path directory = Rigs.require(name);
        return new DockerRig(name, "unix://" + directory.resolve("api.sock"), Optional.of(directory));
    }

    /** The value for {@code DOCKER_HOST}. */
    public String host() {
        return host;
    }

    /** A whole environment in which mikan and the {@code docker} command reach this engine and no other. */
    public Map<String, String> environment() {
        var environment = new HashMap<String, String>();
        environment.put("PATH", System.getenv("PATH"));
        environment.put("HOME", System.getProperty("user.home"));
        environment.put("DOCKER_HOST", host);
        directory.ifPresent(
                rig -> environment.put("DOCKER_CONFIG", rig.resolve("client").toString()));
        return environment;
    }

    /** An image with busybox alone. */
    public String busybox() {
        return "localhost/busybox:1";
    }

    /** A minimal Debian image, with dash and glibc. */
    public String debian() {
        return "localhost/debian:1";
    }

    /** A Debian image with git and Python. On a new machine the first call waits until it has been made. */
    public String workbench() {
        Rigs.require(name);
        Program.run(List.of(Rigs.project().resolve("scripts/workbench-image").toString(), "import"), environment())
                .orThrow();
        return "localhost/workbench:1";
    }

    /** Runs the {@code docker} command, and returns its stripped stdout. Fails the test unless it succeeds. */
    public String cli(String... arguments) {
        return tryCli(arguments).orThrow();
    }

    /** Runs the {@code docker} command, which may fail. */
    public Program tryCli(String... arguments) {
        return Program.run(cliCommand(arguments), environment());
    }

    /** The arguments that run the {@code docker} command against this engine. */
    public List<String> cliCommand(String... arguments) {
        return Stream.concat(Stream.of("docker", "--host", host), Stream.of(arguments))
                .toList();
    }

    /** Restarts the engine and waits for it. Docker stops its containers, and keeps them and its images. */
    public void restart() {
        Rigs.restart(name);
    }

    /** The address, as the engine sees it, of a registry that is open to all. */
    public String registry() {
        requireRegistries();
        return "127.0.0.1:5000";
    }

    /** The address of a registry that takes only {@link #REGISTRY_USER} with {@link #registryPassword()}. */
    public String privateRegistry() {
        requireRegistries();
        return "127.0.0.1:5001";
    }

    public String registryPassword() {
        try {
            return Files.readString(requireRegistries().resolve("registry-password"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Path requireRegistries() {
        assumeTrue(name.equals("docker"), "only the docker rig has registries");
        return Rigs.require(name);
    }
}
