package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.ChildJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A second mikan process on the same state directory. Like {@code mikan exec}, it runs commands and then ends. */
final class OtherMikan implements AutoCloseable {
    private final Process process;
    private final BufferedReader output;

    /** Runs the script in each of the conversations. {@link #readLine} gives what it printed. */
    OtherMikan(Installation installation, Map<String, String> environment, String script, Sandbox... sandboxes)
            throws IOException {
        var command = new ArrayList<>(ChildJvm.command(
                "128m",
                OtherMikan.class,
                installation.sandboxes().mode(),
                installation.workspace,
                installation.state,
                GuestTools.ON_PATH + script));
        for (Sandbox sandbox : sandboxes) {
            command.add(sandbox.id().value());
        }
        var builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().clear();
        builder.environment().put("LC_ALL", "C.UTF-8");
        builder.environment().putAll(environment);
        process = builder.start();
        output = process.inputReader(UTF_8);
    }

    public static void main(String[] arguments) throws IOException {
        NetworkFixture.trustNoRoots();
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode(arguments[0])
                .workspace(Path.of(arguments[1]))
                .stateDirectory(Path.of(arguments[2]))
                .sweep(false)
                .open()) {
            for (String conversation : List.of(arguments).subList(4, arguments.length)) {
                System.out.println(sandboxes
                        .conversation(conversation)
                        .run(arguments[3])
                        .stdout()
                        .strip());
            }
            var unused = System.in.read();
            System.out.println("ending");
        }
    }

    String readLine() throws IOException {
        return output.readLine();
    }

    /** Returns once it has begun to close its sandboxes. */
    void beginToEnd() throws IOException {
        process.getOutputStream().close();
        assertThat(readLine()).isEqualTo("ending");
    }

    boolean endsWithin(Duration limit) throws InterruptedException {
        return process.waitFor(limit.toMillis(), MILLISECONDS);
    }

    int exitCode() {
        return process.exitValue();
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
    }
}
