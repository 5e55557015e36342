package dev.mikan.gateway.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.Vault;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Where a bound secret goes, and where it does not. */
public abstract class SecretContract extends NetworkFixture {
    /** Lists the files that match $PATTERN: those of every process, and all in the places that mikan mounts or writes. */
    private static final String SEARCH = """
            places=$(cut -d ' ' -f 2 /proc/mounts | grep -Ev '^/(proc|sys|dev|usr|bin|sbin|lib[^/]*)?(/|$)')
            grep -l "$PATTERN" /proc/self/environ /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/[0-9]*/mountinfo 2>/dev/null
            find $places /run /etc /tmp /dev/shm "$HOME" -name tools -prune -o -type f -print 2>/dev/null |
                sort -u | xargs grep -l "$PATTERN" 2>/dev/null
            true""";

    /** All that the engine, or this machine, shows of a running sandbox, such as the output of {@code docker inspect}. */
    protected abstract String inspect(Path stateDirectory, Sandbox sandbox) throws Exception;

    @Case
    @ResourceLock(SECOND)
    void theSandboxHoldsThePlaceholderAndNowhereTheValue() throws Exception {
        String plain = "plain-" + unique();
        second.vault().putEnv("PLAIN", plain);
        second.vault().putFile("plain", plain.getBytes(UTF_8), "~/.plain");
        output(second, CURL + BEARER + hosts.api.url("/"));

        // The search finds a variable and a file that are not bound.
        assertThat(search(plain))
                .anyMatch(file -> file.endsWith("/environ"))
                .anyMatch(file -> !file.startsWith("/proc/"));
        assertThat(search(secret)).isEmpty();
        assertThat(output(second, "env")).contains("\nTOKEN=").doesNotContain(secret);
        assertThat(output(second, "cat /run/mikan/network/*.pem; grep -rl 'PRIVATE KEY' /run/mikan/network || true"))
                .contains("BEGIN CERTIFICATE")
                .doesNotContain("PRIVATE KEY", "/run/mikan");
        assertThat(inspect(mikan.state, second)).isNotBlank().doesNotContain(secret);
    }

    /** The brackets keep the text itself out of the sandbox. */
    private List<String> search(String text) {
        String pattern = text.substring(0, 8) + "[" + text.charAt(8) + "]" + text.substring(9);
        return output(second, "PATTERN='" + pattern + "'; " + SEARCH).lines().toList();
    }

    @Case
    void theHostGetsTheValueForThePlaceholderOnBothVersionsOfHttp() {
        for (String version : HTTP_VERSIONS) {
            String path = WebServer.newPath();
            output(shared, CURL + version + BEARER + "-H \"X-Key: $TOKEN\" " + hosts.api.url(path + "?private"));

            Exchange request = hosts.api.onlyRequest(path);
            assertThat(request.isHttp2()).isEqualTo(version.contains("2"));
            assertThat(request.authorization()).isEqualTo("Bearer " + secret);
            assertThat(request.headers().get("x-key")).isEqualTo(secret);
            var event =
                    new Event.Egress(shared.id(), hosts.api.name, 443, "allowed", "GET " + path, List.of("TOKEN"), 1);
            patiently().untilAsserted(() -> assertThat(mikan.events).contains(event));
        }
    }

    @Case
    void gitClonesAndPushesTwoMegabytesWithThePlaceholderForAPassword() throws Exception {
        var git = new GitServer(newDirectory(), basic(secret));
        String path = hosts.api.serve(git);

        String pushed = output(shared, GitServer.cloneAndPushScript(hosts.api, path));

        assertThat(pushed).isEqualTo("welcome\n" + git.head() + "\n");
    }

    @Case
    void anotherHostGetsThePlaceholderAndShowsItsOwnCertificate() throws Exception {
        String path = WebServer.newPath();
        output(shared, CURL + BEARER + hosts.other.url(path));
        assertThat(hosts.other.onlyRequest(path).authorization()).isEqualTo("Bearer " + placeholder);

        try (var passed = new GuestSocket(shared, hosts.other.name, 443);
                var ended = new GuestSocket(shared, hosts.api.name, 443)) {
            assertThat(passed.startTls(trust)).isEqualTo(hosts.other.certificate);
            assertThat(ended.startTls(trust)).isNotEqualTo(hosts.api.certificate);
        }
    }

    @Case
    void plainHttpNeverCarriesTheValue() {
        String path = WebServer.newPath();
        output(shared, CURL + BEARER + "http://" + hosts.api.name + path);
        assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + placeholder);
    }

    @Case
    void aRedirectDoesNotTakeTheValueToAnotherHost() {
        String target = WebServer.newPath();
        String path = hosts.api.serve(
                exchange -> exchange.reply(302, Map.of("location", hosts.other.url(target)), new byte[0]));

        output(shared, CURL + "--location-trusted " + BEARER + hosts.api.url(path));

        assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + secret);
        assertThat(hosts.other.onlyRequest(target).authorization()).isEqualTo("Bearer " + placeholder);
    }

    @Case
    @ResourceLock(SECOND)
    void aPlaceholderIsWorthNothingInAnotherConversation() {
        assertThat(output(second, "printf %s \"$TOKEN\"")).isNotEmpty().isNotEqualTo(placeholder);
        String path = WebServer.newPath();
        output(second, "TOKEN=" + placeholder + "; " + CURL + BEARER + hosts.api.url(path));
        assertThat(hosts.api.onlyRequest(path).authorization()).isEqualTo("Bearer " + placeholder);
    }

    @Case
    void aPlaceholderInABodyOrAQueryIsSentUnchanged() throws Exception {
        for (String version : HTTP_VERSIONS) {
            String path = WebServer.newPath();
            output(shared, CURL + version + "-d \"key=$TOKEN\" \"" + hosts.api.url(path) + "?key=$TOKEN\"");

            Exchange request = hosts.api.onlyRequest(path);
            assertThat(request.target()).isEqualTo(path + "?key=" + placeholder);
            assertThat(request.body()).asString(UTF_8).isEqualTo("key=" + placeholder);
            assertThat(request.headers().entries().toString()).doesNotContain(secret);
        }
    }

    @Case
    void aRequestWithNoCredentialGetsNone() {
        for (String version : HTTP_VERSIONS) {
            String path = WebServer.newPath();
            assertThat(output(shared, CURL + version + hosts.api.url(path))).isEqualTo(hosts.api.name);

            // The server's own library adds the names that begin with x-http2.
            assertThat(hosts.api.onlyRequest(path).headers().names())
                    .map(name -> name.toLowerCase(Locale.ROOT))
                    .filteredOn(name -> !name.startsWith("x-http2-"))
                    .isSubsetOf("host", "user-agent", "accept", "accept-encoding", "content-length");
        }
    }

    @Case
    void aRequestThatNamesAnotherHostThanItsConnectionIsSentNowhere() throws Exception {
        String path = WebServer.newPath();
        for (String version : HTTP_VERSIONS) {
            String request = BEARER + "-H 'Host: " + hosts.other.name + "' " + hosts.api.url(path);
            assertThat(output(shared, CURL + version + "-o /dev/null -w '%{http_code}' " + request))
                    .isEqualTo("421");
        }
        try (GuestSocket socket = connectTls(shared, hosts.api)) {
            assertThat(socket.get(hosts.api.name, "/")).startsWith("HTTP/1.1 200");
            assertThat(socket.tryGet(hosts.other.name, path, "Authorization: Bearer " + placeholder))
                    .matches("(?s)HTTP/1.1 421.*|closed");
        }
        assertThat(hosts.api.requests(path)).isEmpty();
        assertThat(hosts.other.requests(path)).isEmpty();
        awaitVerdict(mikan, hosts.other.name, "misdirected");
    }

    @Case
    void tlsThatNamesNoHostIsClosed() throws Exception {
        try (var socket = new GuestSocket(shared, hosts.api.name, 443)) {
            assertThatThrownBy(() -> socket.startTls(trust, false))
                    .isInstanceOf(IOException.class)
                    .isNotInstanceOf(SocketTimeoutException.class);
        }
        awaitVerdict(mikan, "", "no_name");
    }

    @Case
    void aHostWithTheWrongCertificateGetsNoRequestAndTheClientLearnsWhy() {
        for (String version : HTTP_VERSIONS) {
            assertThat(output(shared, CURL + version + "-w '%{http_code}' " + BEARER + hosts.impostor.url("/")))
                    .contains("certificate", hosts.impostor.name)
                    .doesNotContain(secret)
                    .endsWith("502");
        }
        assertThat(hosts.impostor.connections()).isPositive();
        assertThat(hosts.impostor.requests("/")).isEmpty();
        awaitVerdict(mikan, hosts.impostor.name, "bad_certificate");
    }

    @Case
    void aValueThatTheHostEchoesComesBackAsThePlaceholder() {
        String path = hosts.api.serve(exchange -> exchange.reply(
                200,
                Map.of("x-echo", exchange.authorization()),
                ("<" + exchange.authorization() + ">").getBytes(UTF_8)));
        for (String version : HTTP_VERSIONS) {
            assertThat(output(shared, CURL + version + "-i " + BEARER + hosts.api.url(path)))
                    .contains("x-echo: Bearer " + placeholder + "\r\n")
                    .endsWith("<Bearer " + placeholder + ">");
            assertThat(output(shared, CURL + version + "-i -u \"user:$TOKEN\" " + hosts.api.url(path)))
                    .contains("x-echo: " + basic(placeholder) + "\r\n")
                    .endsWith("<" + basic(placeholder) + ">");
        }
        assertThat(hosts.api.requests(path))
                .map(Exchange::authorization)
                .containsExactly("Bearer " + secret, basic(secret), "Bearer " + secret, basic(secret));
    }

    @Case
    void aValueThatIsEchoedAcrossTwoChunksComesBackAsThePlaceholder() throws Exception {
        for (String version : HTTP_VERSIONS) {
            var firstArrived = new CountDownLatch(1);
            String path = hosts.api.serve(exchange -> {
                exchange.begin(Map.of());
                exchange.send("first <" + secret.substring(0, 20));
                firstArrived.await();
                exchange.send(secret.substring(20) + "> second");
                exchange.end(Map.of());
            });
            try (var curl = new RunningCommand(shared, CURL + version + "-N " + BEARER + hosts.api.url(path))) {
                curl.awaitOutput("first <");
                firstArrived.countDown();
                assertThat(curl.finish()).isEqualTo("first <" + placeholder + "> second");
            }
        }
    }

    @Case
    @ResourceLock(SECOND)
    void theNextRequestOfAnOpenConnectionObeysARotationAndARemoval() throws Exception {
        String path = WebServer.newPath();
        second.vault().putEnv("ROTATED", "old-" + secret.substring(10), List.of(hosts.api.name));
        String stand = output(second, "printf %s \"$ROTATED\"");
        try (GuestSocket socket = connectTls(second, hosts.api)) {
            socket.get(hosts.api.name, path, "Authorization: " + stand);
            second.vault().putEnv("ROTATED", "a-longer-new-" + secret.substring(10));
            socket.get(hosts.api.name, path, "Authorization: " + stand);
            assertThat(output(second, "printf %s \"$ROTATED\"")).isEqualTo(stand);
            second.vault().removeEnv("ROTATED");
            socket.get(hosts.api.name, path, "Authorization: " + stand);
        }
        assertThat(hosts.api.requests(path))
                .map(Exchange::authorization)
                .containsExactly("old-" + secret.substring(10), "a-longer-new-" + secret.substring(10), stand);
    }

    @Case
    void bindingASecretToAHostDoesNotAllowIt() {
        assertCannotReach(shared, hosts.forbidden);
        assertThat(hosts.forbidden.connections()).isZero();
        assertThat(shared.egress().bindingNotices(List.of(hosts.api.name))).isEmpty();
        assertThat(shared.egress().bindingNotices(List.of(hosts.forbidden.name)))
                .singleElement()
                .asString()
                .contains(hosts.forbidden.name, "allow");
    }

    @Case
    void aBoundValueWithALineBreakIsRefusedWhenItIsStored() {
        Vault vault = shared.vault();
        vault.putEnv("KEPT", "kept-" + unique(), List.of(hosts.api.name));
        for (String lineBreak : List.of("\r", "\n", "\r\n")) {
            String value = secret + lineBreak + "X-Added: 1";
            for (Runnable store : List.<Runnable>of(
                    () -> vault.putEnv("BROKEN", value, List.of(hosts.api.name)), () -> vault.putEnv("KEPT", value))) {
                assertThatThrownBy(store::run)
                        .isInstanceOfSatisfying(
                                MikanException.class, e -> assertThat(e.kind()).isEqualTo(MikanException.Kind.INVALID))
                        .hasMessageNotContaining(secret);
            }
        }
        assertThat(vault.envNames()).doesNotContain("BROKEN");
    }
}
