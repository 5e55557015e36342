package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Other sandboxes to measure against. scripts/bench fetches them into {@code mikan-bench/peers}. */
final class Peers {
    private static final Path DIRECTORY = Tools.project().resolve("mikan-bench/peers");

    private Peers() {}

    /** {@code org.springaicommunity:agent-sandbox-docker}. It is loaded by name, so that mikan's build does not need it. */
    static final class AgentSandbox {
        private final Class<?> sandboxType;
        private final Class<?> commandType;

        AgentSandbox() throws IOException, ClassNotFoundException {
            var jars = new ArrayList<URL>();
            for (Path jar : PrivateFiles.entries(DIRECTORY.resolve("target/dependency"))) {
                jars.add(jar.toUri().toURL());
            }
            var loader = new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
            // Testcontainers finds its services there.
            Thread.currentThread().setContextClassLoader(loader);
            sandboxType = loader.loadClass("org.springaicommunity.sandbox.docker.DockerSandbox");
            commandType = loader.loadClass("org.springaicommunity.sandbox.ExecSpec");
        }

        /** Times a new sandbox and its first command, and then removes it. */
        void firstCommand(String image, Samples samples) throws Exception {
            var made = new ArrayList<AutoCloseable>();
            Object command = commandType.getMethod("of", String[].class).invoke(null, (Object) new String[] {"true"});
            samples.take(1, () -> {
                made.add(
                        (AutoCloseable) sandboxType.getConstructor(String.class).newInstance(image));
                Object result = requireNonNull(
                        sandboxType.getMethod("exec", commandType).invoke(made.getFirst(), command));
                Tools.check(
                        Boolean.TRUE.equals(
                                result.getClass().getMethod("success").invoke(result)),
                        "it gave " + result);
            });
            made.getFirst().close();
        }
    }

    /** npm's {@code @anthropic-ai/sandbox-runtime}, in a Node process that stays. */
    static final class SandboxRuntime implements AutoCloseable {
        private final Process process;

        SandboxRuntime(Path directory) throws IOException {
            process = new ProcessBuilder(
                            "node", DIRECTORY.resolve("sandbox-runtime.mjs").toString())
                    .directory(Files.createDirectories(directory).toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
        }

        /** Adds the time of one command, by Node's clock. */
        void command(Samples samples) throws IOException {
            process.getOutputStream().write('\n');
            process.getOutputStream().flush();
            String millis = requireNonNull(process.inputReader(UTF_8).readLine(), "sandbox-runtime failed");
            samples.add(List.of(Double.parseDouble(millis)));
        }

        @Override
        public void close() throws IOException {
            process.getOutputStream().close();
            var unused = process.onExit().join();
        }
    }
}
