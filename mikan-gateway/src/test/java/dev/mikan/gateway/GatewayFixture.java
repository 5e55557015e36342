package dev.mikan.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A gateway between fake sandboxes and a fake internet. */
@Execution(ExecutionMode.CONCURRENT)
abstract class GatewayFixture {
    /** Addresses that count as public. Nothing is sent to them: see {@link FakeHostNetwork}. */
    static final String PUBLIC = "11.0.0.1";

    static final String OTHER_PUBLIC = "11.0.0.2";

    final FakeHostNetwork internet = new FakeHostNetwork();
    final FakeSandbox sandbox = new FakeSandbox();
    FilteringGateway gateway;

    @TempDir
    Path directory;

    @BeforeEach
    void openGateway() {
        reopen(Map.of());
    }

    void reopen(Map<String, String> environment) {
        gateway = new FilteringGateway(directory.resolve("authority.pem"), ParentProxy.read(environment), internet);
        sandbox.start(gateway);
    }

    @AfterEach
    void closeGateway() throws IOException {
        gateway.close();
        internet.close();
    }

    /** A connection to a named port, behind which the script runs. */
    FakeConnection connectTo(LoopbackServer server) {
        return sandbox.allow("db.example.test:5432")
                .host("db.example.test", server)
                .connect("db.example.test", 5432);
    }

    static FakeConnection assertEchoes(FakeConnection connection) throws IOException {
        assertThat(connection.send("ping").readText(4)).isEqualTo("ping");
        return connection;
    }

    /** A TLS connection that was passed through to an echo server. */
    static FakeConnection assertPassesTls(FakeSandbox from, String name) throws IOException {
        byte[] hello = FakeSandbox.clientHello(name);
        FakeConnection connection = from.connectToWeb().send(hello);
        assertThat(connection.read(hello.length)).isEqualTo(hello);
        return connection;
    }

    void assertRefused(FakeConnection connection, String refusal) {
        assertThat(connection.awaitEnding()).isEqualTo(FakeConnection.Ending.RESET);
        assertThat(sandbox.refusals).containsExactly(refusal);
        sandbox.refusals.clear();
    }

    static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(20))
                .until(condition);
    }
}
