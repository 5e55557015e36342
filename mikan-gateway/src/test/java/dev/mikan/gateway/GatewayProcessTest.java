package dev.mikan.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.egress.Gateway;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.testing.ChildJvm;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What the gateway costs a JVM of its own. */
@Execution(ExecutionMode.CONCURRENT)
class GatewayProcessTest {
    @TempDir
    Path directory;

    private String run(String heap, Class<?> main, String option) throws Exception {
        List<String> command = new ArrayList<>(ChildJvm.command(heap, main, directory.resolve("authority.pem")));
        command.add(1, option);
        // The gateway does not bring SLF4J, which would warn that it has no provider.
        int classPath = command.indexOf("-cp") + 1;
        command.set(
                classPath,
                Stream.of(command.get(classPath).split(File.pathSeparator, -1))
                        .filter(entry -> !entry.contains("slf4j"))
                        .collect(Collectors.joining(File.pathSeparator)));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        try {
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertThat(process.waitFor()).as(output).isZero();
            return output;
        } finally {
            process.destroyForcibly();
        }
    }

    @Test
    void aSandboxThatUsesNoNetworkLoadsNothingOfNetty() throws Exception {
        Path log = directory.resolve("classes");

        assertThat(run("64m", Unused.class, "-Xlog:class+load:file=" + log)).isEmpty();

        assertThat(Files.readAllLines(log))
                .anyMatch(line -> line.contains("dev.mikan.gateway.FilteringGateway"))
                .noneMatch(line -> line.contains("io.netty"));
    }

    /** The JVM also ends by itself, with the gateway still open. */
    @Test
    void asManyStalledDownloadsAsASandboxMayHaveFitASmallHeapAndNothingIsPrinted() throws Exception {
        assertThat(run("48m", Stalled.class, "-XX:MaxDirectMemorySize=4m")).isEqualToIgnoringNewLines("served");
    }

    static final class Unused {
        private Unused() {}

        public static void main(String[] arguments) {
            Gateway.Provider provider =
                    ServiceLoader.load(Gateway.Provider.class).findFirst().orElseThrow();
            try (Gateway gateway = provider.open(Path.of(arguments[0]), Map.of())) {
                var unused = gateway.authority();
                new FakeSandbox().allow("a.test", "b.test:22").start(gateway).stop();
            }
        }
    }

    static final class Stalled {
        private Stalled() {}

        public static void main(String[] arguments) throws Exception {
            var sandbox = new FakeSandbox()
                    .allow("endless.test:1", "echo.test:1")
                    .host("endless.test", new LoopbackServer(LoopbackServer.ENDLESS))
                    .host("echo.test", new LoopbackServer(LoopbackServer.ECHO))
                    .start(new GatewayProvider().open(Path.of(arguments[0]), Map.of()));
            var stalled = new ArrayList<FakeConnection>();
            for (int i = 1; i < GuestNetwork.MAX_CONNECTIONS; i++) {
                stalled.add(sandbox.connect("endless.test", 1));
            }
            for (FakeConnection connection : stalled) {
                // Reading first lets the gateway's pieces grow.
                assertThat(connection.read(64 * 1024)).hasSize(64 * 1024);
            }
            var echo = sandbox.connect("echo.test", 1);
            for (int i = 0; i < 100; i++) {
                assertThat(echo.send("served").readText(6)).isEqualTo("served");
            }
            System.out.println("served");
        }
    }
}
