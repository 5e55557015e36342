package dev.mikan.testing;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the rigs that {@code scripts/rig} started. */
public final class Rigs {
    private Rigs() {}

    /** The directory of a running rig. Without one, the test is skipped. */
    public static Path require(String name) {
        Optional<Path> directory = find(name);
        assumeTrue(directory.isPresent(), () -> missing(name));
        return directory.orElseThrow();
    }

    /** The directory of the rig, if it is running. */
    public static Optional<Path> find(String name) {
        Path directory = Path.of(System.getenv().getOrDefault("MIKAN_RIG_DIR", "/tmp/mikan-rigs"), name);
        try {
            long pid = Long.parseLong(
                    Files.readString(directory.resolve("unshare.pid")).strip());
            boolean running = Files.exists(directory.resolve("ready"))
                    && Files.isWritable(directory)
                    && ProcessHandle.of(pid)
                            .flatMap(p -> p.children().findAny())
                            .isPresent();
            return running ? Optional.of(directory) : Optional.empty();
        } catch (IOException notStarted) {
            return Optional.empty();
        }
    }

    /** Restarts the rig's server, which keeps its data, and waits until it answers again. */
    public static void restart(String name) {
        require(name);
        Program.run(List.of(script(), "restart", name), Map.of()).orThrow();
    }

    /** The arguments that run {@code command} in the rig's network namespace. */
    public static List<String> in(String name, String... command) {
        require(name);
        return Stream.concat(Stream.of(script(), "in", name), Stream.of(command))
                .toList();
    }

    /** The root of the source tree. */
    public static Path project() {
        Path directory = Path.of("").toAbsolutePath();
        while (!Files.exists(directory.resolve("scripts/rig"))) {
            directory = requireNonNull(directory.getParent(), "The tests must run inside the source tree.");
        }
        return directory;
    }

    static String missing(String name) {
        return "the " + name + " rig is not running (as root on Debian: scripts/rig start " + name + ")";
    }

    private static String script() {
        return project().resolve("scripts/rig").toString();
    }
}
