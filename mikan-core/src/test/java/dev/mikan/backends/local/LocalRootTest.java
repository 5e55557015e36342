package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** What only root can test, which includes running the other suites again as an ordinary user. */
class LocalRootTest {
    private static final String USER = "54321";

    @BeforeEach
    void requireRoot() {
        LocalRig.requireBubblewrap();
        assumeTrue(StateDirectory.userId() == 0, "the tests are not running as root");
    }

    @Test
    void withoutIdMappedMountsRootIsRefused(@TempDir Path directory) {
        var command = new ArrayList<>(List.of(
                "unshare", "--mount", "sh", "-c", "mount -t ramfs none $0 && exec \"$@\"", directory.toString()));
        command.addAll(LocalRig.anotherMikan(directory.resolve("workspace"), directory.resolve("state")));
        Program refused = Program.run(command, Map.of());
        assertThat(refused.stdout()).isEmpty();
        assertThat(refused.stderr()).contains("cannot make an id-mapped mount of " + directory, "as an ordinary user");
    }

    @Test
    void theSuitesPassForAnOrdinaryUser(@TempDir Path directory) throws IOException {
        // The user may not be able to reach the build's own files.
        var classPath = new StringJoiner(":");
        int count = 0;
        for (String entry : System.getProperty("java.class.path").split(":", -1)) {
            if (!entry.isEmpty()) {
                String copy = directory
                        .resolve("part" + count++ + (entry.endsWith(".jar") ? ".jar" : ""))
                        .toString();
                Program.run(List.of("cp", "-r", entry, copy), Map.of()).orThrow();
                classPath.add(copy);
            }
        }
        Path home = Files.createDirectories(directory.resolve("home"));
        Path temporary = Files.createDirectories(directory.resolve("tmp"));
        Program.run(List.of("chown", "-R", USER + ":" + USER, directory.toString()), Map.of())
                .orThrow();

        String report = Program.run(
                        List.of(
                                "setpriv",
                                "--reuid=" + USER,
                                "--regid=" + USER,
                                "--clear-groups",
                                "env",
                                "-C",
                                home.toString(),
                                Path.of(System.getProperty("java.home"), "bin/java")
                                        .toString(),
                                "-Xmx512m",
                                "-XX:+UseSerialGC",
                                "-XX:TieredStopAtLevel=1",
                                "-XX:-UsePerfData",
                                "-Duser.home=" + home,
                                "-Djava.io.tmpdir=" + temporary,
                                "-cp",
                                classPath.toString(),
                                Suites.class.getName()),
                        Map.of("HOME", home.toString()))
                .orThrow();
        assertThat(report).containsPattern("user " + USER + " passed ([1-9]\\d+) of \\1$");
    }

    static final class Suites {
        private Suites() {}

        public static void main(String[] arguments) {
            var listener = new SummaryGeneratingListener();
            LauncherFactory.create()
                    .execute(
                            LauncherDiscoveryRequestBuilder.request()
                                    .selectors(DiscoverySelectors.selectClasses(
                                            LocalContractTest.class,
                                            LocalIsolationTest.class,
                                            LocalLifecycleTest.class,
                                            LocalSnapshotTest.class,
                                            LocalNetworkTest.class))
                                    .configurationParameter("junit.jupiter.execution.parallel.enabled", "true")
                                    .configurationParameter("junit.jupiter.execution.parallel.config.strategy", "fixed")
                                    .configurationParameter(
                                            "junit.jupiter.execution.parallel.config.fixed.parallelism", "6")
                                    // The default pool adds a thread for each test that waits, until all run at once.
                                    .configurationParameter(
                                            "junit.jupiter.execution.parallel.config.executor-service",
                                            "WORKER_THREAD_POOL")
                                    .configurationParameter("junit.jupiter.execution.timeout.default", "2 m")
                                    .build(),
                            listener);
            var summary = listener.getSummary();
            summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 15);
            System.out.println("user " + StateDirectory.userId() + " passed " + summary.getTestsSucceededCount()
                    + " of " + summary.getTestsFoundCount());
            System.exit(summary.getTotalFailureCount() == 0 ? 0 : 1);
        }
    }
}
