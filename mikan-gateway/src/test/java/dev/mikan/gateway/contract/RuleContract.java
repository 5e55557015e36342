package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.mikan.Command;
import dev.mikan.Egress;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.parallel.ResourceLock;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Which hosts a sandbox reaches, and what it is told of the others. */
public abstract class RuleContract extends SecretContract {
    /** Looks up $NAME with the image's own resolver. */
    private static final String OWN_LOOKUP =
            "if command -v getent >/dev/null; then getent ahosts $NAME; else nslookup $NAME; fi";

    @Case
    void theSandboxHasNoNetworkOfItsOwnAndCannotReachTheHostsLoopback() throws Exception {
        assertThat(output(shared, hasNoNetworkScript())).isEmpty();
        String path = WebServer.newPath();
        assertThat(run(shared, CURL + "http://127.0.0.1:" + hosts.other.plainPort + path)
                        .exitCode())
                .as("curl's status for a refused connection")
                .hasValue(7);
        assertThat(hosts.other.requests(path)).isEmpty();
    }

    @Case
    void anAllowedNameResolvesToALoopbackAddressWithEveryResolver() {
        assertThat(output(shared, "probe lookup " + hosts.other.name)).startsWith("127.");
        assertThat(output(shared, "NAME=" + hosts.other.name + "; " + OWN_LOOKUP))
                .contains("127.77.");
        assertThat(output(shared, CURL + "https://OTHER.Example.Test./")).isEqualTo(hosts.other.name);
    }

    @Case
    void theImagesOwnClientFetchesPlainHttp() {
        String script = """
                if command -v wget >/dev/null; then exec wget -q -O - http://$NAME/; fi
                bash -c 'exec 3<>/dev/tcp/$0/80; printf "GET / HTTP/1.0\\r\\nHost: $0\\r\\n\\r\\n" >&3; cat <&3' $NAME""";
        assertThat(output(shared, "NAME=" + hosts.other.name + "; " + script)).endsWith(hosts.other.name);
    }

    @Case
    @ResourceLock(SECOND)
    void anUnlistedNameDoesNotExistAndANoticeSaysHowToAllowIt() {
        // The probe has musl's resolver, and curl has glibc's.
        Map<String, String> lookups = Map.of(
                "probe lookup $NAME 2>&1", "no such name", CURL + "https://$NAME/ 2>&1", "Could not resolve host");
        lookups.forEach((lookup, answer) -> {
            String name = unique() + ".example.test";
            Result result = run(second, "NAME=" + name + "; " + lookup);

            assertThat(result.stdout()).contains(answer);
            assertThat(result.notices()).anySatisfy(notice -> assertThat(notice).contains(name, "allow"));
            assertThat(TestResolver.wasAsked(name)).isFalse();
        });
        assertThat(run(second, "NAME=unlisted.example.test; " + OWN_LOOKUP).succeeded())
                .isFalse();
        assertThat(run(second, "true").notices()).isEmpty();
    }

    @Case
    @ResourceLock(SECOND)
    void theBlockedListCountsWhatOneConversationWasRefused() {
        String earlier = unique() + ".example.test";
        String later = unique() + ".example.test";
        Instant began = Instant.now().minusSeconds(1);
        run(second, "probe lookup " + earlier);
        run(second, (CURL + "--connect-to ::127.77.0.1: https://" + later + "; ").repeat(2));

        patiently()
                .untilAsserted(() -> assertThat(second.egress().blocked())
                        .extracting(Egress.Blocked::host, Egress.Blocked::port)
                        .startsWith(tuple(later, 443), tuple(earlier, 0)));
        Egress.Blocked latest = second.egress().blocked().getFirst();
        assertThat(latest.count()).isEqualTo(2);
        assertThat(latest.last()).isAfter(began);
        assertThat(shared.egress().blocked()).map(Egress.Blocked::host).doesNotContain(earlier, later);
        awaitVerdict(mikan, later, "not_allowed");
    }

    @Case
    void aWildcardCoversTheNamesBelowItAndNoOthers() {
        assertReaches(shared, hosts.belowWildcard);
        for (WebServer server : List.of(hosts.bareWildcard, hosts.besideWildcard)) {
            assertCannotReach(shared, server);
            assertThat(server.connections()).isZero();
        }
    }

    @Case
    @ResourceLock(SECOND)
    void aDeniedHostStaysClosedWhateverAllowsIt() {
        second.egress().allow(hosts.denied.name);
        assertCannotReach(second, hosts.denied);
        assertThat(hosts.denied.connections()).isZero();
        awaitVerdict(mikan, hosts.denied.name, "denied");
    }

    @Case
    void eachPlainRequestOfAConnectionIsJudgedByItsOwnHost() throws Exception {
        String path = WebServer.newPath();
        try (var socket = new GuestSocket(shared, hosts.other.name, 80)) {
            assertThat(socket.get(hosts.other.name, "/")).endsWith(hosts.other.name);
            assertThat(socket.tryGet(hosts.forbidden.name, path)).matches("(?s)HTTP/1.1 4(03|21).*|closed");
        }
        assertThat(hosts.other.requests(path)).isEmpty();
        assertThat(hosts.forbidden.requests(path)).isEmpty();
    }

    /** The names lead to a server of the test's own, so that a gateway which failed here would reach nothing else. */
    @Case
    @ResourceLock(SECOND)
    void anAllowedNameThatResolvesToLoopbackIsRefused() throws Exception {
        byte[] mapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, 127, 0, 0, 1};
        for (InetAddress address :
                List.of(InetAddress.getLoopbackAddress(), Inet6Address.getByAddress(null, mapped, null))) {
            try (TcpServer server = serverThatSaysYes()) {
                TestResolver.answer(server.name, address);
                second.egress().allow(server.name + ":" + server.realPort());

                Result result = run(second, "probe connect " + server.name + " " + server.realPort());

                assertThat(result.stdout()).isEmpty();
                assertThat(result.notices()).anyMatch(notice -> notice.contains(server.name));
                awaitVerdict(mikan, server.name, "private_address");
                assertThat(server.connections()).isZero();
                assertThat(TestResolver.wasAsked(server.name)).isTrue();
            }
        }
    }

    private TcpServer serverThatSaysYes() throws Exception {
        return new TcpServer(
                unique() + ".example.test",
                hosts.threads,
                socket -> socket.getOutputStream().write(new byte[] {'y', 'e', 's'}));
    }

    @Case
    @ResourceLock(SECOND)
    void aHostThatOneConversationAllowsOpensAtOnceAndForItAlone() throws Exception {
        assertCannotReach(second, hosts.extra);
        second.egress().allow(hosts.extra.name);
        try {
            assertReaches(second, hosts.extra);
            assertCannotReach(shared, hosts.extra);
        } finally {
            second.egress().disallow(hosts.extra.name);
        }
        assertCannotReach(second, hosts.extra);
    }

    @Case
    @ResourceLock(SECOND)
    void takingAHostBackClosesItsTunnelAndRefusesItsNextRequest() throws Exception {
        String path = WebServer.newPath();
        second.egress().allow(hosts.extra.name);
        try (GuestSocket tunnel = connectTls(second, hosts.extra);
                var plain = new GuestSocket(second, hosts.extra.name, 80);
                GuestSocket stillAllowed = connectTls(second, hosts.other)) {
            assertThat(tunnel.get(hosts.extra.name, "/")).endsWith(hosts.extra.name);
            assertThat(plain.get(hosts.extra.name, "/")).endsWith(hosts.extra.name);

            second.egress().disallow(hosts.extra.name);

            assertThat(plain.tryGet(hosts.extra.name, path)).matches("(?s)HTTP/1.1 403.*|closed");
            assertThat(tunnel.awaitEnd()).isTrue();
            assertThat(stillAllowed.get(hosts.other.name, "/")).endsWith(hosts.other.name);
        } finally {
            second.egress().disallow(hosts.extra.name);
        }
        assertThat(hosts.extra.requests(path)).isEmpty();
    }

    /** One sandbox takes all of these steps, since each new one is slow to start. */
    @Case
    void aRunningSandboxObeysEveryChangeOfTheSettings() throws Exception {
        try (Installation own = newInstallation()) {
            Sandbox sandbox = newConversation(own);
            aNameThatLeavesHostsIsJudgedByItsAddress(own, sandbox);
            brokenSettingsMeanNoNetworkUntilTheyAreMended(own, sandbox);
            aRuleThatIsRemovedEndsWhatItAllowed(own, sandbox);
        }
    }

    private void aNameThatLeavesHostsIsJudgedByItsAddress(Installation own, Sandbox sandbox) throws Exception {
        try (TcpServer server = serverThatSaysYes()) {
            String connect = "probe connect " + server.name + " " + server.realPort();
            TestResolver.answer(server.name, InetAddress.getLoopbackAddress());
            sandbox.egress().allow(server.name + ":" + server.realPort());
            own.changeSettings(settings -> settings.withObject("/egress/hosts").put(server.name, "127.0.0.1"));
            assertThat(output(sandbox, connect)).isEqualTo("yes");

            own.changeSettings(settings -> settings.withObject("/egress/hosts").remove(server.name));

            assertThat(run(sandbox, connect).stdout()).isEmpty();
            awaitVerdict(own, server.name, "private_address");
            assertThat(server.connections()).isOne();
        }
    }

    private void brokenSettingsMeanNoNetworkUntilTheyAreMended(Installation own, Sandbox sandbox) {
        for (String broken : List.of(
                "{\"sandbox\": {\"network\": \"filtered\", ",
                "{\"sandbox\": {\"network\": \"filtered\", \"egress\": {\"deny\": [\"https://example.test/\"]}}}")) {
            own.writeSettings(broken);
            assertCannotReach(sandbox, hosts.other);
            assertThat(output(sandbox, hasNoNetworkScript() + " && env")).doesNotContain(secret);

            own.changeSettings(unchanged -> {});
            assertReaches(sandbox, hosts.other);
        }
    }

    private void aRuleThatIsRemovedEndsWhatItAllowed(Installation own, Sandbox sandbox) throws Exception {
        String path = WebServer.newPath();
        try (var tunnel = new GuestSocket(sandbox, hosts.echo.name, TcpServer.PORT);
                var ended = new GuestSocket(sandbox, hosts.api.name, 443)) {
            ended.startTls(GuestSocket.trustOf(sandbox));
            assertThat(ended.get(hosts.api.name, "/")).endsWith(hosts.api.name);
            tunnel.write("ping");
            assertThat(tunnel.read(4)).isEqualTo("ping");

            own.changeSettings(settings -> settings.withObject("/egress").putArray("allow"));

            assertThat(ended.tryGet(hosts.api.name, path)).matches("(?s)HTTP/1.1 403.*|closed");
            assertThat(tunnel.awaitEnd()).isTrue();
        }
        assertThat(hosts.api.requests(path)).isEmpty();
    }

    @Case
    void aSandboxWithAnOpenNetworkGetsNoBoundSecretAndLosesThatNetworkOnceItIsFiltered() throws Exception {
        try (Installation own = newInstallation()) {
            own.changeSettings(settings -> settings.put("network", "bridge"));
            Sandbox sandbox = newConversation(own);
            sandbox.vault().putEnv("NEW_TOKEN", secret, List.of(hosts.api.name));
            Result open = run(sandbox, "env");
            assertThat(open.stdout()).contains("PATH=").doesNotContain(secret, "TOKEN=");
            assertThat(open.notices()).anySatisfy(notice -> assertThat(notice).contains("NEW_TOKEN", "filtered"));
            Job job = sandbox.jobs().start(Command.of("sleep 300"));

            own.changeSettings(settings -> settings.put("network", "filtered"));

            // The job is not lost unasked, and no new command gets its open network.
            assertThatThrownBy(() -> sandbox.run("true")).hasMessageContainingAll("network", "Kill its jobs");
            sandbox.jobs().kill(job.id());
            assertThat(output(sandbox, hasNoNetworkScript())).isEmpty();
            String path = WebServer.newPath();
            output(sandbox, CURL + BEARER + hosts.api.url(path));
            assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + secret);
        }
    }

    @Case
    void aModeThatCannotFilterRefusesBeforeAnyCommand() throws Exception {
        Path directory = newDirectory();
        ObjectNode settings = JsonMapper.shared().createObjectNode().put("network", "filtered");
        var host = new Installation(directory, "host", environment(), settings);
        try {
            assertThatThrownBy(() -> host.sandboxes().conversation("a").run("touch " + directory + "/ran"))
                    .isInstanceOf(MikanException.class)
                    .hasMessageContaining("filtered");
        } finally {
            host.endMikan();
        }
        assertThat(directory.resolve("ran")).doesNotExist();
    }
}
