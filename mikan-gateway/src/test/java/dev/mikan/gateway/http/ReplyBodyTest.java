package dev.mikan.gateway.http;

import static dev.mikan.gateway.http.ProxyFixture.A;
import static dev.mikan.gateway.http.ProxyFixture.PLACEHOLDER;
import static dev.mikan.gateway.http.ProxyFixture.VALUE;
import static dev.mikan.gateway.http.Wire.chunk;
import static dev.mikan.gateway.http.Wire.head;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ReplyBodyTest extends ProxyTestBase {
    private static final Duration NEVER = Duration.ofDays(1);
    private static final String GET = head("GET / HTTP/1.1", "Host: " + A);

    private Wire guest;
    private Wire host;

    private void beginReply(Duration pause, String type) throws Exception {
        restartWith(new Timeouts(NEVER, NEVER, NEVER, NEVER, pause, NEVER));
        var ends = fixture.tls("http/1.1");
        String reply = head("HTTP/1.1 200 OK", "Content-Type: " + type, "Transfer-Encoding: chunked");
        guest = ends.guest().send(GET);
        host = ends.host().expect(GET).send(reply);
        guest.expect(reply);
    }

    private String pass(String piece) throws Exception {
        host.send(chunk(piece));
        return guest.readChunk();
    }

    @Test
    void aRightGuessAndAWrongOneArriveInTheSamePieces() throws Exception {
        beginReply(NEVER, "text/plain");

        assertThat(pass("first real-v")).isEqualTo("first ");
        assertThat(pass("? next real-x")).isEqualTo("real-v? next ");
        assertThat(pass("? a line\n")).isEqualTo("real-x? a line\n");
    }

    @Test
    void afterAPauseAllButTheStartOfAValueGoesOn() throws Exception {
        beginReply(Duration.ofMillis(20), "text/plain");

        assertThat(pass("ping")).isEqualTo("ping");
        assertThat(pass("key=" + VALUE.substring(0, 3))).isEqualTo("key=");
        assertThat(pass(VALUE.substring(3))).isEqualTo(PLACEHOLDER);
    }

    @Test
    void aPauseCountsInHttp2Too() throws Exception {
        var ends = fixture.tls("h2");
        Http2Wire client = Http2Wire.client(ends.guest()).sync();
        Http2Wire server = Http2Wire.server(ends.host()).sync();
        client.headers(1, true, ":method: GET", ":scheme: https", ":authority: " + A, ":path: /");
        assertThat(server.next()).startsWith("1 HEADERS");

        server.headers(1, false, ":status: 200").data(1, false, "ping");

        client.expect("1 HEADERS [:status: 200]", "1 DATA ping");
    }

    @Test
    void theEndOfAGrpcMessageNeedsNoPause() throws Exception {
        beginReply(NEVER, "application/grpc-web+proto");
        String empty = "\0\0\0\0\0";
        String ping = "\0\0\0\0\4ping";

        assertThat(pass(ping + empty + ping)).isEqualTo(ping + empty + ping);
        assertThat(pass("\0\0\0")).isEqualTo("\0\0\0");
        assertThat(pass("\1\0" + " ".repeat(232) + VALUE.substring(0, 9))).isEqualTo("\1\0" + " ".repeat(232));
        assertThat(pass(VALUE.substring(9))).isEqualTo(PLACEHOLDER);
    }
}
