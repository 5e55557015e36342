package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The programs and places that scripts/measure.sh provides. */
final class Tools {
    static final String BUSYBOX = "localhost/busybox:1";
    static final String DEBIAN = "localhost/debian:1";

    private Tools() {}

    /** The {@code mikan} command of this checkout. */
    static String mikan() {
        return System.getProperty("mikan.product") + "/bin/mikan";
    }

    static Path project() {
        return Path.of(System.getProperty("mikan.project"));
    }

    static Path rig(String name) {
        return Path.of(requireNonNull(System.getenv("MIKAN_RIG_DIR")), name);
    }

    static Path scratch(String name) throws IOException {
        return Files.createTempDirectory(Path.of(System.getProperty("mikan.scratch")), name);
    }

    /** A builder whose workspace and state directory lie in {@code scratch}. */
    static Sandboxes.Builder sandboxes(String mode, Path scratch) {
        return Sandboxes.builder()
                .mode(mode)
                .workspace(scratch.resolve("workspace"))
                .stateDirectory(scratch.resolve("state"));
    }

    /** Runs a program that must succeed, and returns its stripped stdout. */
    static String run(String... command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        process.getOutputStream().close();
        try (InputStream stdout = process.getInputStream()) {
            var output = new String(stdout.readAllBytes(), UTF_8);
            check(process.waitFor() == 0, String.join(" ", command) + " failed");
            return output.strip();
        }
    }

    /** Runs a command that must succeed. */
    static void run(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        if (!result.succeeded()) {
            throw new IllegalStateException(script + " gave " + result);
        }
    }

    static void check(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalStateException(otherwise);
        }
    }
}
