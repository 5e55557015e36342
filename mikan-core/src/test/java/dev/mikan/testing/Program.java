package dev.mikan.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A program of the test machine that has run to its end. */
public record Program(List<String> command, int exitCode, String stdout, String stderr) {
    /** Runs with no input, and with {@code environment} added to this process's. */
    public static Program run(List<String> command, Map<String, String> environment) {
        return run(command, environment, new byte[0]);
    }

    public static Program run(List<String> command, Map<String, String> environment, byte[] stdin) {
        var builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        Process process = null;
        try {
            process = builder.start();
            CompletableFuture<String> stdout = collect(process.getInputStream());
            CompletableFuture<String> stderr = collect(process.getErrorStream());
            try (OutputStream input = process.getOutputStream()) {
                input.write(stdin);
            }
            return new Program(command, process.waitFor(), stdout.get(), stderr.get());
        } catch (IOException | InterruptedException | ExecutionException e) {
            throw new AssertionError("Could not run " + command, e);
        } finally {
            if (process != null) {
                process.destroyForcibly();
            }
        }
    }

    /** Stdout with no space at its ends. Fails the test unless the program succeeded. */
    public String orThrow() {
        if (exitCode != 0) {
            throw new AssertionError(command + " exited with " + exitCode + ": " + stderr + stdout);
        }
        return stdout.strip();
    }

    private static CompletableFuture<String> collect(InputStream stream) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (stream) {
                        return new String(stream.readAllBytes(), UTF_8);
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                task -> Thread.ofPlatform().daemon().start(task));
    }
}
