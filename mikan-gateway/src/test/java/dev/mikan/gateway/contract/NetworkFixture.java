package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import javax.net.ssl.TrustManagerFactory;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a mode tells the filtered network's suite, and what all of the suite's cases use.
 *
 * <p>The cases run at once, on one mikan. Most share one conversation. A case that reads notices or disturbs its sandbox
 * borrows the second one, and a case that changes the settings has an {@link Installation} of its own. Every
 * conversation has the variable {@code TOKEN}, which is bound to {@link TestHosts#api}.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class NetworkFixture {
    protected static final Duration TIMEOUT = Duration.ofSeconds(90);

    /** The lock of the cases that use {@link #second}. */
    static final String SECOND = "the second conversation";

    static final String CURL = "curl -sS --max-time 80 ";
    static final String BEARER = "-H \"Authorization: Bearer $TOKEN\" ";
    static final List<String> HTTP_VERSIONS = List.of("--http1.1 ", "--http2 ");

    /** The value of {@code TOKEN}. No case sends it into a sandbox. */
    final String secret = "value-" + Hex.random(17);

    TestHosts hosts;
    Installation mikan;
    Sandbox shared;
    Sandbox second;

    /** What commands in {@link #shared} get for {@code TOKEN}. */
    String placeholder;

    TrustManagerFactory trust;

    private Path directory;
    private GuestTools tools;

    /** The mode string. This is the place to skip the suite if the mode cannot run here. */
    protected abstract String mode();

    /** The whole environment of mikan. */
    protected abstract Map<String, String> environment();

    /** Adds the mode's own keys to the section {@code sandbox}. */
    protected void configure(ObjectNode settings) {}

    /** Runs first, before mikan is opened. */
    protected void prepare() throws Exception {}

    /** Runs last, after the sandboxes are removed and mikan is closed. */
    protected void cleanUp() throws Exception {}

    /** A script that succeeds, in silence, only if the sandbox has no network of its own. */
    protected String hasNoNetworkScript() {
        return "! grep : /proc/net/dev | grep -v '^ *lo:'";
    }

    @BeforeAll
    void openMikan(@TempDir Path temporary) throws Exception {
        var unused = mode();
        prepare();
        directory = temporary;
        tools = new GuestTools(directory);
        hosts = new TestHosts(directory);
        mikan = newInstallation();
        shared = newConversation(mikan);
        second = newConversation(mikan);
        placeholder = output(shared, "printf %s \"$TOKEN\"");
        trust = GuestSocket.trustOf(shared);
    }

    @AfterAll
    void closeMikan() throws Exception {
        if (hosts == null) {
            return;
        }
        try (TestHosts unusedHosts = hosts;
                Installation closing = mikan) {
            if (closing != null) {
                assertThat(closing.events).noneMatch(event -> event.toString().contains(secret));
            }
        } finally {
            cleanUp();
        }
    }

    Path newDirectory() throws IOException {
        return Files.createDirectory(directory.resolve(unique()));
    }

    /** Its network is filtered. */
    Installation newInstallation() throws IOException {
        ObjectNode settings = JsonMapper.shared().createObjectNode().put("network", "filtered");
        hosts.describe(settings.putObject("egress"));
        configure(settings);
        return new Installation(newDirectory(), mode(), environment(), settings);
    }

    /** A running sandbox with the secret and the tools. */
    Sandbox newConversation(Installation installation) throws IOException {
        Sandbox sandbox = installation.sandboxes().conversation(unique());
        sandbox.vault().putEnv("TOKEN", secret, List.of(hosts.api.name, hosts.impostor.name, hosts.forbidden.name));
        sandbox.warm();
        if (installation.sandboxes().capabilities().contains(Capability.WORKSPACE_MOUNT)) {
            tools.linkInto(installation.workspace.resolve(sandbox.id().value()));
        } else {
            tools.copyInto(sandbox);
        }
        return sandbox;
    }

    /** Does for a child JVM what the build does for this one, so that both give their sandboxes the same roots. */
    static void trustNoRoots() {
        System.setProperty("javax.net.ssl.trustStore", "NONE");
    }

    static String unique() {
        return "t" + Hex.random(6);
    }

    static Result run(Sandbox sandbox, String script) {
        return sandbox.run(Command.of(GuestTools.ON_PATH + script).withTimeout(TIMEOUT));
    }

    /** The stdout of a script that must succeed. */
    static String output(Sandbox sandbox, String script) {
        Result result = run(sandbox, script);
        assertThat(result.succeeded())
                .as("%s%n%s: %s%s%s", script, result.outcome(), result.stdout(), result.stderr(), result.notices())
                .isTrue();
        return result.stdout();
    }

    static void assertReaches(Sandbox sandbox, WebServer server) {
        assertThat(output(sandbox, CURL + server.url("/"))).isEqualTo(server.name);
    }

    /** Tries the name, and then the address of the allowed names, as a program would that had kept it. */
    static void assertCannotReach(Sandbox sandbox, WebServer server) {
        String path = WebServer.newPath();
        Result result = run(sandbox, cannotReachScript(server, path));
        assertThat(result.stdout()).as(result.stderr()).isEqualTo("refused\n".repeat(3));
        assertThat(server.requests(path)).isEmpty();
    }

    /** Prints {@code refused} three times if all is well. */
    static String cannotReachScript(WebServer server, String path) {
        String curl = CURL + "-f -o /dev/null ";
        String byAddress = curl + "--connect-to ::127.77.0.1: ";
        return String.join(
                "",
                Stream.of(curl + server.url(path), byAddress + server.url(path), byAddress + server.name + path)
                        .map(attempt -> attempt + " || echo refused; ")
                        .toList());
    }

    /** An open connection of {@code sandbox}, past its handshake. */
    GuestSocket connectTls(Sandbox sandbox, WebServer server) throws Exception {
        var socket = new GuestSocket(sandbox, server.name, 443);
        socket.startTls(trust);
        return socket;
    }

    /** What the server should receive where a command of {@link #shared} sends {@code TOKEN}. */
    String tokenAt(WebServer server) {
        return server.equals(hosts.api) ? secret : placeholder;
    }

    static String basic(String password) {
        return "Basic " + Base64.getEncoder().encodeToString(("user:" + password).getBytes(UTF_8));
    }

    static void awaitVerdict(Installation installation, String host, String verdict) {
        patiently()
                .untilAsserted(() -> assertThat(installation.events)
                        .filteredOn(event -> event instanceof Event.Egress egress
                                && egress.host().equals(host))
                        .map(event -> ((Event.Egress) event).verdict())
                        .contains(verdict));
    }

    static ConditionFactory patiently() {
        return Awaitility.await()
                .atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .dontCatchUncaughtExceptions()
                .pollInSameThread();
    }

    static void eventually(Callable<Boolean> condition) {
        patiently().until(condition);
    }
}
