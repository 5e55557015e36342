package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.OwnVariables;
import dev.mikan.internal.util.Text;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Looks up what {@code docker login} stored for a registry: with a credential helper, or in {@code config.json}. */
final class RegistryLogin {
    private static final String HUB_ADDRESS = "https://index.docker.io/v1/";
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final int MAX_OUTPUT_BYTES = 1 << 20;

    private final Map<String, String> environment;
    private final Consumer<String> warnings;

    RegistryLogin(Map<String, String> environment, Consumer<String> warnings) {
        this.environment = environment;
        this.warnings = warnings;
    }

    /** The value for the {@code X-Registry-Auth} header, which is a secret. */
    Optional<String> header(String registry) {
        JsonValue config = new DockerConfig(environment).main();
        String address = registry.equals(ImageReference.HUB) ? HUB_ADDRESS : registry;
        String own = entry(config.at("credHelpers"), registry).text();
        String helper = own.isEmpty() ? config.text("credsStore") : own;
        var login = new HashMap<>(helper.isEmpty() ? Map.of() : runHelper("docker-credential-" + helper, address));
        if (login.isEmpty()) {
            login.putAll(stored(entry(config.at("auths"), registry), registry));
        }
        login.values().removeIf(String::isEmpty);
        if (login.isEmpty()) {
            return Optional.empty();
        }
        login.put("serveraddress", address);
        return Optional.of(Base64.getUrlEncoder().encodeToString(JsonValue.write(login)));
    }

    private static JsonValue entry(JsonValue byAddress, String registry) {
        JsonValue exact = byAddress.fields().get(registry);
        return exact != null
                ? exact
                : byAddress.fields().entrySet().stream()
                        .filter(entry ->
                                ImageReference.registryOf(entry.getKey()).equals(registry))
                        .map(Map.Entry::getValue)
                        .findFirst()
                        .orElse(JsonValue.MISSING);
    }

    private Map<String, String> stored(JsonValue entry, String registry) {
        String[] pair = {entry.text("username"), entry.text("password")};
        if (!entry.text("auth").isEmpty()) {
            try {
                pair = new String(Base64.getDecoder().decode(entry.text("auth").strip()), UTF_8).split(":", 2);
            } catch (IllegalArgumentException e) {
                pair = new String[0];
            }
        }
        if (pair.length != 2) {
            warnings.accept("Docker's stored login for " + registry + " is damaged. Run: docker login " + registry);
            return Map.of();
        }
        return Map.of(
                "username",
                pair[0],
                "password",
                pair[1],
                "identitytoken",
                entry.text("identitytoken"),
                "registrytoken",
                entry.text("registrytoken"));
    }

    /**
     * Runs a credential helper. A failure is only a warning, since a public image needs no login. Output is never
     * shown.
     */
    private Map<String, String> runHelper(String helper, String address) {
        try {
            var builder = new ProcessBuilder(locate(helper), "get").redirectError(ProcessBuilder.Redirect.DISCARD);
            builder.environment().clear();
            builder.environment().putAll(OwnVariables.without(environment));
            Process process = builder.start();
            try {
                var answer =
                        CompletableFuture.supplyAsync(() -> exchange(process, address), Thread::startVirtualThread);
                byte[] output =
                        answer.orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
                if (process.exitValue() == 0) {
                    JsonValue login = JsonValue.parse(output);
                    return login.text("Username").equals("<token>")
                            ? Map.of("identitytoken", login.text("Secret"))
                            : Map.of("username", login.text("Username"), "password", login.text("Secret"));
                }
                if (new String(output, UTF_8).contains("credentials not found")) {
                    return Map.of();
                }
                throw new IOException("it exited with " + process.exitValue());
            } finally {
                process.destroyForcibly();
            }
        } catch (IOException | CompletionException e) {
            warnings.accept("Docker's credential helper " + Text.quoted(helper) + " gave no login for " + address + ": "
                    + (e instanceof IOException ? Text.reason(e) : "it did not answer")
                    + ". Check credsStore and credHelpers in Docker's config.json.");
            return Map.of();
        }
    }

    private static byte[] exchange(Process process, String address) {
        try (OutputStream in = process.getOutputStream()) {
            in.write(address.getBytes(UTF_8));
        } catch (IOException e) {
            // The helper exited without reading. The caller reports its exit status.
        }
        try (InputStream out = process.getInputStream()) {
            byte[] output = out.readNBytes(MAX_OUTPUT_BYTES);
            var unused = process.onExit().join();
            return output;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private String locate(String program) throws IOException {
        return Arrays.stream(environment.getOrDefault("PATH", "").split(":", -1))
                .filter(directory -> directory.startsWith("/"))
                .map(directory -> new File(directory, program))
                .filter(File::canExecute)
                .map(File::getPath)
                .findFirst()
                .orElseThrow(() -> new IOException("it is not on the PATH"));
    }
}
