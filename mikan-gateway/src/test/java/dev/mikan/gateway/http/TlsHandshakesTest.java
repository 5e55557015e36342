package dev.mikan.gateway.http;

import static dev.mikan.gateway.http.ProxyFixture.A;
import static dev.mikan.gateway.http.ProxyFixture.B;
import static dev.mikan.gateway.http.ProxyFixture.PLACEHOLDER;
import static dev.mikan.gateway.http.ProxyFixture.VALUE;
import static dev.mikan.gateway.http.Wire.head;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TlsHandshakesTest extends ProxyTestBase {
    private static final String GET = head("GET / HTTP/1.1", "Host: " + A, "Authorization: Bearer " + PLACEHOLDER);
    private static final String NO_CONTENT = head("HTTP/1.1 204 No Content");

    private static SSLSocket tls(Wire wire) throws IOException {
        var socket = (SSLSocket) wire.socket();
        var unused = socket.getSession(); // It waits for the handshake.
        return socket;
    }

    @ParameterizedTest
    @CsvSource({"h2 http/1.1, h2, h2", "h2 http/1.1, http/1.1, http/1.1", "h2 http/1.1, none, ''", "imap, imap, ''"})
    void theGuestIsOfferedWhatTheHostChose(String offered, String spoken, String agreed) throws Exception {
        Wire guest = fixture.tlsGuest(offered.split(" "));
        Wire host = fixture.tlsHost(A, spoken);

        assertThat(tls(guest).getApplicationProtocol()).isEqualTo(agreed);
        assertThat(((ExtendedSSLSession) tls(host).getSession()).getRequestedServerNames())
                .containsExactly(new SNIHostName(A));
    }

    @Test
    void aCertificateForAnotherNameGives502WithTheCause() throws Exception {
        Wire guest = fixture.tlsGuest("h2", "http/1.1");

        assertThatThrownBy(() -> fixture.tlsHost(B, "h2").readHead()).isInstanceOf(IOException.class);

        assertThat(guest.send(GET).readToEnd())
                .startsWith("HTTP/1.1 502 ")
                .contains("The certificate of " + A + " is not valid: No subject alternative DNS name");
        assertThat(fixture.refusals).containsExactly("BAD_CERTIFICATE " + A + ":443");
        assertThat(fixture.requests).isEmpty();
    }

    @Test
    void aChangedFileOfRootsAppliesToTheNextConnection(@TempDir Path directory) throws Exception {
        Path roots = Files.copy(authorities.hostRoot, directory.resolve("roots.pem"));
        fixture.caFile = Optional.of(roots);
        var first = fixture.tls("http/1.1");
        first.guest().send(GET);
        assertThat(first.host().readHead()).contains(VALUE);

        Files.writeString(roots, ProxyFixture.pem(authorities.gateway));
        Wire second = fixture.tlsGuest();
        assertThatThrownBy(() -> fixture.tlsHost(A, "").readHead()).isInstanceOf(IOException.class);
        assertThat(second.send(GET).readToEnd()).startsWith("HTTP/1.1 502 ").contains("is not valid");

        Files.delete(roots);
        assertThat(fixture.tlsGuest().send(GET).readToEnd())
                .startsWith("HTTP/1.1 502 ")
                .contains("sandbox.egress.caFile")
                .doesNotContain(directory.toString());
    }

    @Test
    void aClientOfHttp2AloneIsToldThatTheHostCannotBeReached() throws Exception {
        fixture.hostIsReachable = false;
        Http2Wire guest = Http2Wire.client(fixture.tlsGuest("h2")).sync();

        guest.headers(1, true, ":method: GET", ":scheme: https", ":authority: " + A, ":path: /");

        assertThat(guest.next()).startsWith("1 HEADERS [:status: 502");
        guest.expect("1 DATA mikan: " + A + " did not answer.\n END", "GOAWAY 1 NO_ERROR");
    }

    @Test
    void aHostThatHangsUpInItsHandshakeGives502() throws Exception {
        Wire guest = fixture.tlsGuest();

        fixture.plainHost().socket().shutdownOutput();

        assertThat(guest.send(GET).readToEnd()).startsWith("HTTP/1.1 502 ").contains("it closed the connection");
        assertThat(fixture.refusals).containsExactly("UNREACHABLE " + A + ":443");
    }

    @Test
    void aSecondConnectionResumesBothSessions() throws Exception {
        var first = fixture.tls("http/1.1");
        first.guest().send(GET);
        first.host().readHead();
        first.host().send(NO_CONTENT);
        first.guest().expect(NO_CONTENT);

        var second = fixture.tls("http/1.1");

        // A resumed session keeps the time of the first.
        assertThat(tls(second.guest()).getSession().getCreationTime())
                .isEqualTo(tls(first.guest()).getSession().getCreationTime());
        assertThat(tls(second.host()).getSession().getCreationTime())
                .isEqualTo(tls(first.host()).getSession().getCreationTime());
    }

    @Test
    void aClientHelloMaySpanTwoRecords() throws Exception {
        SSLEngine client = authorities.guests.createSSLEngine(A, 443);
        client.setUseClientMode(true);
        SSLParameters parameters = client.getSSLParameters();
        parameters.setApplicationProtocols(new String[] {"h2"});
        client.setSSLParameters(parameters);
        var record = ByteBuffer.allocate(client.getSession().getPacketBufferSize());
        client.wrap(ByteBuffer.allocate(0), record);
        String hello = new String(record.array(), 5, record.position() - 5, ISO_8859_1);

        Wire guest = fixture.plainGuest().send(record(hello.substring(0, 40))).send(record(hello.substring(40)));

        assertThat(tls(fixture.tlsHost(A, "h2")).getApplicationProtocol()).isEqualTo("h2");
        assertThat(guest.read(6)).as("a ServerHello").startsWith("\26\3\3").endsWith("\2");
    }

    @Test
    void aHandshakeThatNeverEndsIsReset() throws Exception {
        Duration never = Duration.ofHours(1);
        restartWith(new Timeouts(
                Duration.ofMillis(200), never, never, never, Timeouts.DEFAULT.pause(), Duration.ofMillis(20)));

        assertThatThrownBy(fixture.plainGuest().send("\26\3\1")::readToEnd).isInstanceOf(SocketException.class);
        assertThat(fixture.dialled).isEmpty();
    }

    @Test
    void aRequestThatComesBeforeTheHostsCertificateIsNotSentToAnImpostor() throws Exception {
        // The host has not even accepted the connection, so the guest's handshake did not wait for it.
        Wire guest = fixture.tlsGuest("http/1.1")
                .send(Wire.head("GET / HTTP/1.1", "Host: " + ProxyFixture.A, "X-Key: " + ProxyFixture.PLACEHOLDER));

        assertThatThrownBy(() -> fixture.tlsHost(ProxyFixture.B, "http/1.1").read(1))
                .isInstanceOf(IOException.class);

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 502 ").contains("certificate");
        assertThat(fixture.requests).isEmpty();
    }

    @Test
    void aMalformedClientHelloReachesNoHost() throws Exception {
        Wire guest = fixture.plainGuest().send(record("\1\0\0\4junk"));

        assertThatThrownBy(guest::readToEnd).isInstanceOf(SocketException.class);
        assertThat(fixture.dialled).isEmpty();
    }

    private static String record(String content) {
        return "\26\3\1" + Http2Wire.number(content.length()).substring(2) + content;
    }
}
