package dev.mikan.gateway.http;

import static dev.mikan.gateway.http.ProxyFixture.A;
import static dev.mikan.gateway.http.ProxyFixture.B;
import static dev.mikan.gateway.http.ProxyFixture.PLACEHOLDER;
import static dev.mikan.gateway.http.ProxyFixture.VALUE;
import static dev.mikan.gateway.http.ProxyFixture.secret;
import static dev.mikan.gateway.http.Wire.chunk;
import static dev.mikan.gateway.http.Wire.head;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.HostRule;
import java.io.IOException;
import java.net.SocketException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class Http1OverTlsTest extends ProxyTestBase {
    private static final String HOST = "Host: " + A;
    private static final String BEARER = "Authorization: Bearer " + PLACEHOLDER;
    private static final String GET = head("GET / HTTP/1.1", HOST, BEARER);
    private static final String NO_CONTENT = head("HTTP/1.1 204 No Content");
    private static final String CHUNKED = head("HTTP/1.1 200 OK", "Transfer-Encoding: chunked");

    private Wire guest;
    private Wire host;

    @BeforeEach
    void connect() throws Exception {
        var ends = fixture.tls("http/1.1");
        guest = ends.guest();
        host = ends.host();
    }

    /** Sends a request that has no body, and gives the head that the host got. */
    private String request(String head) throws IOException {
        guest.send(head);
        return host.readHead();
    }

    private String exchange(String head) throws IOException {
        String received = request(head);
        host.send(NO_CONTENT);
        guest.expect(NO_CONTENT);
        return received;
    }

    @Test
    void putsTheValueIntoHeadersButNotIntoTheUrlOrTheBody() throws Exception {
        String line = "POST /" + PLACEHOLDER + "?key=" + PLACEHOLDER + " HTTP/1.1";
        guest.send(head(
                        line,
                        "hOsT: " + A,
                        BEARER,
                        "Accept-Encoding: gzip",
                        "X-Two: a",
                        "Content-Length: 24",
                        "X-Two: b"))
                .send(PLACEHOLDER);

        host.expect(head(
                        line,
                        "hOsT: " + A,
                        "Authorization: Bearer " + VALUE,
                        "X-Two: a",
                        "Content-Length: 24",
                        "X-Two: b",
                        "accept-encoding: identity"))
                .expect(PLACEHOLDER);
        assertThat(fixture.requests).containsExactly("POST " + A + ":443/" + PLACEHOLDER + " [TOKEN]");
    }

    @Test
    void aRequestWithNoPlaceholderArrivesByteForByte() throws Exception {
        String head = head(
                "GET /caf\u00c3\u00a9?" + "q".repeat(5_000) + " HTTP/1.1",
                "Host: A.Example.Test.:443",
                "Accept-Encoding: gzip",
                "Authorization: Basic " + base64("me:mine"),
                "Cookie: \u00ff" + "c".repeat(10_000));

        assertThat(exchange(head)).isEqualTo(head);
        assertThat(fixture.requests).singleElement().asString().endsWith(" []");
    }

    @Test
    void aSecretOfAnotherHostOrPortStaysAPlaceholder() throws Exception {
        fixture.secrets = List.of(
                new BoundSecret("TOKEN", VALUE, PLACEHOLDER, List.of(HostRule.parse(B), HostRule.parse(A + ":8443"))));

        assertThat(exchange(GET)).isEqualTo(GET);
    }

    @ParameterizedTest
    @ValueSource(strings = {"git:%s", "%s:", "%s:x-oauth-basic"})
    void swapsInsideBasicCredentialsAndBack(String form) throws Exception {
        String sent = base64(form.formatted(PLACEHOLDER));
        String real = base64(form.formatted(VALUE));

        assertThat(request(head("GET / HTTP/1.1", HOST, "Authorization: basic " + sent)))
                .contains("Authorization: basic " + real + "\r\n");

        String reply = head("HTTP/1.1 200 OK", "X-Echo: Basic %1$s", "Content-Length: " + real.length()) + "%1$s";
        host.send(reply.formatted(real));
        guest.expect(reply.formatted(sent));
    }

    @Test
    void aValueThatIsNotAsciiGoesAsUtf8() throws Exception {
        fixture.secrets = List.of(secret(" pässwörd-密码"));
        String bytes = new String(" pässwörd-密码".getBytes(UTF_8), ISO_8859_1);

        assertThat(request(head("GET / HTTP/1.1", HOST, "X-Key: " + PLACEHOLDER)))
                .contains("X-Key: " + bytes + "\r\n");

        host.send(head("HTTP/1.1 204 No Content", "X-Echo: " + bytes));
        guest.expect(head("HTTP/1.1 204 No Content", "X-Echo: " + PLACEHOLDER));
    }

    @Test
    void traceNeverCarriesAValue() throws Exception {
        String trace = head("TRACE / HTTP/1.1", HOST, BEARER);

        assertThat(exchange(trace)).isEqualTo(trace);
    }

    @Test
    void anEchoIsSwappedBackInTheReasonHeadersChunksAndTrailers() throws Exception {
        request(GET);

        host.send(head("HTTP/1.1 401 Bad " + VALUE, "X-" + VALUE + ": <" + VALUE + ">", "Transfer-Encoding: chunked"))
                .send(chunk("token " + VALUE.substring(0, 9)));
        guest.expect(head(
                "HTTP/1.1 401 Bad " + PLACEHOLDER,
                "X-" + PLACEHOLDER + ": <" + PLACEHOLDER + ">",
                "Transfer-Encoding: chunked"));
        assertThat(guest.readChunk()).isEqualTo("token ");

        host.send(chunk(VALUE.substring(9) + " real") + head("0", "X-Last: " + VALUE));
        assertThat(guest.readChunks()).isEqualTo(PLACEHOLDER + " real");
        guest.expect(head("X-Last: " + PLACEHOLDER));
    }

    @Test
    void aValueOfAnotherLengthMakesTheReplyChunked() throws Exception {
        fixture.secrets = List.of(secret("shorter-value"));
        request(GET);

        host.send(head("HTTP/1.1 200 OK", "Content-Length: 15") + "<shorter-value>");

        guest.expect(head("HTTP/1.1 200 OK", "transfer-encoding: chunked"));
        assertThat(guest.readChunks()).isEqualTo("<" + PLACEHOLDER + ">");
        guest.expect("\r\n");
        assertThat(exchange(GET)).contains("shorter-value");
    }

    @Test
    void aClientThatKnowsNoChunksReadsSuchAReplyToItsEnd() throws Exception {
        fixture.secrets = List.of(secret("shorter-value"));
        request(head("GET / HTTP/1.0", HOST, BEARER, "Connection: keep-alive"));

        host.send(head("HTTP/1.1 200 OK", "Content-Length: 13", "Connection: keep-alive") + "shorter-value");

        assertThat(guest.readToEnd()).isEqualTo(head("HTTP/1.1 200 OK", "connection: close") + PLACEHOLDER);
    }

    @Test
    void aShortValueIsHiddenInHeadersAndDamagesNeitherBodyNorLength() throws Exception {
        fixture.secrets = List.of(secret("12"));
        request(GET);

        host.send(head("HTTP/1.1 200 OK", "X-Echo: 12", "Content-Length: 12") + "121212121212");

        guest.expect(head("HTTP/1.1 200 OK", "X-Echo: " + PLACEHOLDER, "Content-Length: 12") + "121212121212");
    }

    @Test
    void theNextRequestObeysARotationAndTheOldValueStaysHidden() throws Exception {
        String rotated = "other-value-0123456789xy";
        assertThat(exchange(GET)).contains(VALUE);

        fixture.secrets = List.of(secret(rotated));
        assertThat(request(GET)).contains(rotated).doesNotContain(VALUE);
        host.send(head("HTTP/1.1 200 OK", "Content-Length: 48") + VALUE + rotated);
        guest.expect(head("HTTP/1.1 200 OK", "Content-Length: 48") + PLACEHOLDER + PLACEHOLDER);

        fixture.secrets = List.of();
        assertThat(exchange(GET)).isEqualTo(GET);
    }

    @Test
    void aPipelinedRequestMeetsThePolicyOfItsTurn() throws Exception {
        request(GET + GET);
        fixture.allowed = List.of(B);
        host.send(NO_CONTENT);

        assertThat(guest.expect(NO_CONTENT).readToEnd())
                .startsWith("HTTP/1.1 403 ")
                .contains("no longer allowed");
        assertThat(host.readToEnd()).isEmpty();
        assertThat(fixture.refusals).containsExactly("NOT_ALLOWED " + A + ":443");
    }

    @Test
    void aPolicyThatCannotBeReadAllowsNothing() throws Exception {
        exchange(GET);
        fixture.policyIsReadable = false;

        assertThat(guest.send(GET).readToEnd()).startsWith("HTTP/1.1 403 ").doesNotContain("/state");
        assertThat(host.readToEnd()).isEmpty();
        assertThat(fixture.refusals).containsExactly("NO_POLICY " + A + ":443");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "GET / HTTP/1.1\r\nHost: " + B,
                "GET / HTTP/1.1\r\nHost: " + A + ":8443",
                "GET / HTTP/1.1\r\nHost: " + A + "@" + B,
                "GET https://" + B + "/ HTTP/1.1\r\nHost: " + A,
                "GET https://" + A + "/ HTTP/1.1\r\nHost: " + B,
                "GET https://" + A + ":443@" + B + "/ HTTP/1.1\r\nHost: " + A,
                "GET http://" + A + "/ HTTP/1.1\r\nHost: " + A
            })
    void aLaterRequestForAnotherSiteGets421AndIsNotSent(String start) throws Exception {
        exchange(head("GET https://" + A + "/first?x HTTP/1.1", HOST));

        assertThat(guest.send(head(start, BEARER)).readToEnd()).startsWith("HTTP/1.1 421 ");

        assertThat(host.readToEnd()).isEmpty();
        assertThat(fixture.requests).containsExactly("GET " + A + ":443/first []");
        assertThat(fixture.refusals).singleElement().asString().startsWith("MISDIRECTED ");
    }

    @Test
    void headersThatWouldGrowWithoutBoundAreRefused() throws Exception {
        fixture.secrets = List.of(secret("v".repeat(10_000)));

        guest.send(head("GET / HTTP/1.1", HOST, "X-Many: " + PLACEHOLDER.repeat(2_000)));

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 431 ").doesNotContain("vvv");
        assertThat(host.readToEnd()).isEmpty();
    }

    @Test
    void aConnectionEndsBeforeItRemembersTooManyBasicForms() throws Exception {
        String reply = "";
        for (int i = 0; i < 100 && !reply.contains("close"); i++) {
            request(head("GET / HTTP/1.1", HOST, "Authorization: Basic " + base64("user" + i + ":" + PLACEHOLDER)));
            host.send(NO_CONTENT);
            reply = guest.readHead();
        }

        assertThat(reply).contains("connection: close");
        assertThat(guest.readToEnd()).isEmpty();
    }

    @Test
    void eachEventArrivesBeforeTheNextIsSent() throws Exception {
        request(GET);
        host.send(CHUNKED);
        guest.expect(CHUNKED);

        for (int i = 0; i < 3; i++) {
            host.send(chunk("data: " + i + "\n\n"));
            assertThat(guest.readChunk()).isEqualTo("data: " + i + "\n\n");
        }
    }

    @Test
    void aWebSocketHasItsHandshakeSwappedAndItsFramesLeftAlone() throws Exception {
        String upgrade = "Connection: Upgrade\r\nUpgrade: websocket";
        assertThat(request(head("GET /ws HTTP/1.1", HOST, BEARER, upgrade) + "early " + PLACEHOLDER))
                .contains(VALUE, upgrade);

        host.send(head("HTTP/1.1 101 Switching Protocols", upgrade, "X-Echo: " + VALUE) + "\u0081\u0002hi");

        guest.expect(head("HTTP/1.1 101 Switching Protocols", upgrade, "X-Echo: " + PLACEHOLDER) + "\u0081\u0002hi");
        host.expect("early " + PLACEHOLDER);
        guest.send(GET).socket().shutdownOutput();
        assertThat(host.readToEnd()).isEqualTo(GET);
        host.send("bye").socket().close();
        assertThat(guest.readToEnd()).isEqualTo("bye");
        until(() -> fixture.openGuests() == 0);
    }

    @Test
    void aWebSocketThatTheHostDeclinesOpensNoTunnel() throws Exception {
        exchange(head("GET /ws HTTP/1.1", HOST, "Connection: Upgrade", "Upgrade: websocket")
                + head("GET / HTTP/1.1", "Host: " + B));

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 421 ");
        assertThat(host.readToEnd()).isEmpty();
    }

    @Test
    void aReplyThatEndsWithTheConnectionKeepsItsLastBytes() throws Exception {
        request(GET);

        host.send(head("HTTP/1.1 200 OK") + VALUE + " real-val").socket().close();

        assertThat(guest.readToEnd()).isEqualTo(head("HTTP/1.1 200 OK") + PLACEHOLDER + " real-val");
    }

    @Test
    void aReplyThatBreaksOffEndsInAResetAndShowsNoPartOfAValue() throws Exception {
        request(GET);
        host.send(CHUNKED + chunk("so far " + VALUE.substring(0, 20)));
        assertThat(guest.expect(CHUNKED).readChunk()).isEqualTo("so far ");

        host.socket().close();

        assertThatThrownBy(() -> guest.read(1)).isInstanceOf(SocketException.class);
    }

    @Test
    void aMalformedReplyIsNotQuoted() throws Exception {
        request(GET);

        host.send(head(VALUE + " is wrong"));

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 502 ").doesNotContainIgnoringCase(VALUE);
    }

    @Test
    void theGuestsIdleConnectionEndsWithTheHosts() throws Exception {
        exchange(GET);

        host.socket().close();

        assertThat(guest.readToEnd()).isEmpty();
    }

    @Test
    void aLargeUploadAndItsEchoFlowAtOnceAndArriveWhole() throws Exception {
        byte[] random = new byte[3_000_000];
        new Random(1).nextBytes(random);
        String body = new String(random, ISO_8859_1);
        String length = "Content-Length: " + body.length();
        request(head("PUT / HTTP/1.1", HOST, BEARER, length));

        var upload = inBackground(() -> guest.send(body));
        var echo = inBackground(() -> {
            host.send(head("HTTP/1.1 200 OK", length));
            for (int left = body.length(); left > 0; left -= 10_000) {
                host.send(host.read(10_000));
            }
            return null;
        });

        guest.expect(head("HTTP/1.1 200 OK", length));
        assertThat(guest.read(body.length()).equals(body)).isTrue();
        upload.get();
        echo.get();
    }

    @Test
    void aDownloadThatNobodyReadsStallsItsHostInLittleMemory() throws Exception {
        request(GET);
        host.send(head("HTTP/1.1 200 OK", "Content-Length: " + (1 << 30)));
        var sent = new AtomicLong();
        var unused = inBackground(() -> {
            for (byte[] block = new byte[1 << 16]; sent.get() < 1 << 30; sent.addAndGet(block.length)) {
                host.socket().getOutputStream().write(block);
            }
            return null;
        });

        untilStalled(sent);

        assertThat(sent.get()).isLessThan(100 << 20);
        assertThat(fixture.bufferBytes()).isLessThan(2 << 20);
        connect();
        assertThat(exchange(GET)).contains(VALUE);
    }
}
