package dev.mikan.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The two bridges of examples/cloudflare-sandbox-bridge/test/serve.mjs. They start once, and end with the JVM. */
public final class BridgeRig {
    public static final String TOKEN = "bridge-token-for-tests";

    private static BridgeRig running;

    private final Process process;
    private final JsonNode addresses;

    private BridgeRig(Path example) throws IOException {
        var builder =
                new ProcessBuilder("node", example.resolve("test/serve.mjs").toString());
        builder.environment().put("BRIDGE_TOKEN", TOKEN);
        Path log = Files.createDirectories(Path.of("target")).resolve("bridge.log");
        process = builder.redirectError(log.toFile()).start();
        String line = process.inputReader().readLine();
        if (line == null) {
            throw new AssertionError("The bridges did not start: " + Files.readString(log));
        }
        addresses = JsonMapper.shared().readTree(line);
    }

    /** Skips the test if the Worker is not bundled, or if its stand-in containers cannot run here. */
    public static synchronized BridgeRig require() throws IOException {
        if (running == null || !running.process.isAlive()) {
            Path example = Rigs.project().resolve("examples/cloudflare-sandbox-bridge");
            assumeTrue(
                    Files.exists(example.resolve("dist/index.js")),
                    "the Worker is not bundled (in examples/cloudflare-sandbox-bridge: npm ci && npm run bundle)");
            String probe = "bwrap --unshare-pid --unshare-net --ro-bind / / true";
            assumeTrue(
                    Program.run(List.of("sh", "-c", probe), Map.of()).exitCode() == 0, "bubblewrap does not work here");
            running = new BridgeRig(example);
        }
        return running;
    }

    /** For the example Worker, under workerd. */
    public Map<String, String> worker() {
        return environment("worker");
    }

    /** For a bridge that has only {@code GET /health} and {@code POST /exec}. */
    public Map<String, String> original() {
        return environment("original");
    }

    /** Ends a container and loses its files, as when it crashes or sleeps. */
    public void kill(String sandboxId) throws IOException {
        call("/kill?name=" + sandboxId);
    }

    public void killAll() throws IOException {
        call("/kill");
    }

    private void call(String path) throws IOException {
        URI.create(addresses.get("containers").stringValue() + path)
                .toURL()
                .openStream()
                .close();
    }

    private Map<String, String> environment(String bridge) {
        return Map.of("CLOUDFLARE_SANDBOX_URL", addresses.get(bridge).stringValue(), "CLOUDFLARE_SANDBOX_TOKEN", TOKEN);
    }
}
