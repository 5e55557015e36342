package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParentProxyTest extends GatewayFixture {
    private static final String ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";

    private final List<String> requests = new CopyOnWriteArrayList<>();

    /** The proxy sends its reply in one packet, and then echoes. */
    private void useProxy(String reply) throws IOException {
        internet.name("proxy.test", "10.0.0.8");
        internet.serve("10.0.0.8", 3128, socket -> {
            var request = new StringBuilder();
            while (request.indexOf("\r\n\r\n") < 0) {
                request.append((char) socket.getInputStream().readNBytes(1)[0]);
            }
            requests.add(request.toString());
            socket.getOutputStream().write(reply.getBytes(UTF_8));
            if (!reply.isEmpty()) {
                LoopbackServer.ECHO.run(socket);
            }
        });
        reopen(Map.of("HTTPS_PROXY", "http://me:p%40ss+word@proxy.test:3128/", "NO_PROXY", "direct.test"));
        sandbox.allow("*", "*:22");
    }

    @Test
    void theProxyIsAskedByNameEvenForOneThatDoesNotResolveHere() throws Exception {
        useProxy(ESTABLISHED);

        assertPassesTls(sandbox, "a.test");

        assertThat(requests)
                .containsExactly("CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\nProxy-Authorization: Basic "
                        + Base64.getEncoder().encodeToString("me:p@ss+word".getBytes(UTF_8)) + "\r\n\r\n");
    }

    @Test
    void aGreetingThatComesWithTheProxysReplyIsNotLost() throws Exception {
        useProxy(ESTABLISHED + "SSH-2.0");

        var connection = sandbox.connect("a.test", 22);

        assertThat(connection.readText(7)).isEqualTo("SSH-2.0");
        assertEchoes(connection);
    }

    @Test
    void aNameWithAnyPrivateAddressIsNotGivenToTheProxy() throws Exception {
        useProxy(ESTABLISHED);
        internet.name("a.test", PUBLIC, "10.0.0.1");

        assertRefused(sandbox.connect("a.test", 22), "a.test:22 PRIVATE_ADDRESS");
        assertThat(internet.dialled).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"HTTP/1.1 407 Who?\r\n\r\n", "SOCKS\r\n\r\n", ""})
    void whatTheProxyRefusesIsNotDialledDirectly(String reply) throws Exception {
        useProxy(reply);
        internet.name("a.test", PUBLIC);

        assertRefused(sandbox.connect("a.test", 22), "a.test:22 UNREACHABLE");
        assertThat(internet.dialled).containsExactly("10.0.0.8:3128");
    }

    @Test
    void entriesOfNoProxyAndOfHostsGoDirectly() throws Exception {
        useProxy(ESTABLISHED);
        internet.name("www.direct.test", PUBLIC);
        internet.serve(PUBLIC, 443, LoopbackServer.ECHO);
        sandbox.host("a.test", internet.serve(LoopbackServer.ECHO));

        assertPassesTls(sandbox, "www.direct.test");
        assertPassesTls(sandbox, "a.test");

        assertThat(requests).isEmpty();
    }

    @Test
    void noProxyCoversANameAndThoseUnderIt() {
        var proxy = ParentProxy.read(
                        Map.of("https_proxy", "[::1]:8", "no_proxy", "A.test, .b.test,*.c.test d.test:22,"))
                .orElseThrow();

        assertThat(List.of("a.test", "x.a.test", "b.test", "x.c.test")).noneMatch(name -> proxy.isUsedFor(name, 443));
        assertThat(List.of("xa.test", "d.test", "test")).allMatch(name -> proxy.isUsedFor(name, 443));
        assertThat(proxy.isUsedFor("d.test", 22)).isFalse();
        assertThat(ParentProxy.read(Map.of("HTTPS_PROXY", "p", "NO_PROXY", "*")))
                .hasValueSatisfying(
                        all -> assertThat(all.isUsedFor("a.test", 443)).isFalse());
        assertThat(ParentProxy.read(Map.of("HTTPS_PROXY", " "))).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "socks5://me:hunter2@p.test:1080",
                "https://me:hunter2@p.test",
                "http://me:hunter2@p.test:99999",
                "http://me:hunter2%zz@p.test",
                "http://me:hunter2/x@p.test",
                "http://me:hunter2@"
            })
    void aMalformedProxyIsRefusedWithoutShowingItsPassword(String value) {
        assertThatThrownBy(() -> new GatewayProvider().open(directory.resolve("ca"), Map.of("HTTPS_PROXY", value)))
                .isInstanceOf(MikanException.class)
                .hasMessageContainingAll("HTTPS_PROXY", "http://HOST:PORT")
                .hasMessageNotContaining("hunter2")
                .hasNoCause();
    }
}
