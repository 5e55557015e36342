package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.ChildJvm;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import tools.jackson.databind.json.JsonMapper;

/** Under root, runs {@link LocalNetworkTest} again in a JVM of an ordinary user, and reports each of its cases. */
class LocalNetworkAsOrdinaryUserTest {
    private static final String PASSED = "passed";
    private static final String PARALLEL = "junit.jupiter.execution.parallel.";

    @TestFactory
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    Stream<DynamicTest> anOrdinaryUserHasTheSameFilteredNetwork(@TempDir Path directory) throws IOException {
        assumeTrue(StateDirectory.userId() == 0, "LocalNetworkTest itself runs as an ordinary user");
        GuestTools.requireProgram("bwrap");
        GuestTools.requireProgram("musl-gcc");
        Path report = directory.resolve("report.json");

        Program.run(ChildJvm.asOrdinaryUser(directory, "256m", Suite.class, report), Map.of())
                .orThrow();

        var results = JsonMapper.shared().readTree(Files.readString(report));
        assertThat(results).as(results::toString).hasSizeGreaterThan(1);
        return results.propertyStream()
                .map(result -> dynamicTest(
                        result.getKey(),
                        () -> assertThat(result.getValue().asString())
                                .as(result.getKey())
                                .isEqualTo(PASSED)));
    }

    /** Writes a report with each case's name and either {@link #PASSED} or its failure. */
    static final class Suite implements TestExecutionListener {
        private final Map<String, String> results = new ConcurrentSkipListMap<>();

        public static void main(String[] arguments) throws IOException {
            assertThat(StateDirectory.userId()).isNotZero();
            NetworkFixture.trustNoRoots();
            var suite = new Suite();
            LauncherFactory.create()
                    .execute(
                            LauncherDiscoveryRequestBuilder.request()
                                    .selectors(DiscoverySelectors.selectClass(LocalNetworkTest.class))
                                    .filters(EngineFilter.includeEngines("junit-jupiter"))
                                    .configurationParameters(Map.of(
                                            "junit.jupiter.execution.timeout.default",
                                            "3 m",
                                            PARALLEL + "enabled",
                                            "true",
                                            PARALLEL + "config.executor-service",
                                            "WORKER_THREAD_POOL",
                                            PARALLEL + "config.strategy",
                                            "fixed",
                                            PARALLEL + "config.fixed.parallelism",
                                            "6"))
                                    .build(),
                            suite);
            Files.writeString(Path.of(arguments[0]), JsonMapper.shared().writeValueAsString(suite.results));
            System.exit(0);
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            result.getThrowable()
                    .ifPresentOrElse(
                            failure -> {
                                var trace = new StringWriter();
                                failure.printStackTrace(new PrintWriter(trace));
                                results.put(test.getDisplayName(), trace.toString());
                            },
                            () -> {
                                if (test.isTest()) {
                                    results.put(test.getDisplayName(), PASSED);
                                }
                            });
        }
    }
}
