package dev.mikan.gateway.http;

import static dev.mikan.gateway.http.ProxyFixture.A;
import static dev.mikan.gateway.http.ProxyFixture.B;
import static dev.mikan.gateway.http.ProxyFixture.PLACEHOLDER;
import static dev.mikan.gateway.http.Wire.chunk;
import static dev.mikan.gateway.http.Wire.head;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plain HTTP, and with it what HTTP/1.1 does the same way over TLS. */
class PlainHttpTest extends ProxyTestBase {
    private static final String HOST = "Host: " + A;
    private static final String GET = head("GET / HTTP/1.1", HOST);
    private static final String OK = head("HTTP/1.1 200 OK", "Content-Length: 2") + "ok";
    private static final Duration SOON = Duration.ofMillis(200);
    private static final Duration NEVER = Duration.ofHours(1);

    @Test
    void eachRequestGoesToItsOwnHostAndIsNeverSwapped() throws Exception {
        String toA = head("GET /a?q=1 HTTP/1.1", HOST, "Authorization: Bearer " + PLACEHOLDER);
        String toB = head("GET /b HTTP/1.1", "Host: " + B + ":80");
        Wire guest = fixture.plainGuest().send(toA + toA + toB);

        Wire a = fixture.plainHost().expect(toA).send(OK).expect(toA).send(OK);
        fixture.plainHost().expect(toB).send(OK);

        guest.expect(OK + OK + OK);
        assertThat(a.readToEnd()).isEmpty();
        assertThat(fixture.dialled).containsExactly(A + ":80", B + ":80");
        assertThat(fixture.requests)
                .containsExactly("GET " + A + ":80/a []", "GET " + A + ":80/a []", "GET " + B + ":80/b []");
    }

    @Test
    void aRemovedRuleStopsTheNextRequestOnAKeptConnection() throws Exception {
        Wire guest = fixture.plainGuest().send(GET);
        Wire host = fixture.plainHost().expect(GET).send(OK);
        guest.expect(OK);
        fixture.allowed = List.of();

        assertThat(guest.send(GET).readToEnd())
                .startsWith("HTTP/1.1 403 ")
                .endsWith("\r\n\r\nmikan: " + A + " is not allowed.\n");
        assertThat(host.readToEnd()).isEmpty();
    }

    @Test
    void aHostThatCannotBeReachedGives502() throws Exception {
        fixture.hostIsReachable = false;

        assertThat(fixture.plainGuest().send(GET).readToEnd())
                .startsWith("HTTP/1.1 502 ")
                .endsWith("did not answer.\n");
    }

    @Test
    void aRequestWithNoHostIsRecordedBeforeItIsAnswered() throws Exception {
        fixture.recorded = new CompletableFuture<>();
        Wire guest = fixture.plainGuest().send(head("GET / HTTP/1.0"));

        until(() -> fixture.refusals.equals(List.of("NO_NAME :80")));
        // A later connection is served meanwhile, so the first has had its chance to be answered.
        fixture.plainGuest().send(GET);
        fixture.plainHost().expect(GET);
        assertThat(guest.socket().getInputStream().available()).isZero();

        fixture.recorded.complete(null);
        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 403 ").contains("Send a Host header");
    }

    @Test
    void aRefusalReachesAGuestThatUploadsEverythingFirst() throws Exception {
        fixture.allowed = List.of();
        Wire guest = fixture.plainGuest().send(head("PUT / HTTP/1.1", HOST, "Content-Length: 20000000"));

        assertThat(guest.send("x".repeat(20_000_000)).readToEnd()).startsWith("HTTP/1.1 403 ");
    }

    static Stream<Arguments> unsafeRequests() {
        String post = "POST / HTTP/1.1\r\n" + HOST;
        return Stream.of(
                Arguments.of(400, head(post, HOST)),
                Arguments.of(400, head(post, "Content-Length: 5", "Transfer-Encoding: chunked")),
                Arguments.of(400, head(post, "Content-Length: 5", "Content-Length: 5")),
                Arguments.of(400, head(post, "Content-Length: 5, 6")),
                Arguments.of(400, head(post, "Content-Length: +5")),
                Arguments.of(400, head(post, "Content-Length : 5")),
                Arguments.of(400, head(post, "Transfer-Encoding: gzip, chunked")),
                Arguments.of(400, head(post, "Transfer-Encoding: xchunked")),
                Arguments.of(400, head(post, "Transfer-Encoding: chunked", "Transfer-Encoding: chunked")),
                Arguments.of(400, head(post, "X-A: 1\rHost: " + B)),
                Arguments.of(400, head(post, "X-A: 1\nContent-Length: 5")),
                Arguments.of(400, head(post, "Connection: keep-alive, Host")),
                Arguments.of(400, head("POST / HTTP/1.0", HOST, "Transfer-Encoding: chunked")),
                Arguments.of(400, head("POST / HTTP/1.0", HOST, "Content-Length: 1", "Content-Length: 2")),
                Arguments.of(400, head("GET / HTTP/1.1", HOST, "Sec-WebSocket-Key1: 1", "Sec-WebSocket-Key2: 2")),
                Arguments.of(400, head("GET @" + B + "/ HTTP/1.1", HOST)),
                Arguments.of(400, head("GET /\0 HTTP/1.1", HOST)),
                Arguments.of(400, head("PRI * HTTP/2.0") + head("SM")),
                Arguments.of(400, head("SSH-2.0-OpenSSH_9.2")),
                Arguments.of(405, head("CONNECT " + B + ":443 HTTP/1.1", HOST)),
                Arguments.of(414, head("GET /" + "u".repeat(40_000) + " HTTP/1.1", HOST)),
                Arguments.of(421, head("GET http://" + B + "/ HTTP/1.1", HOST)),
                Arguments.of(431, head(post, "X-Big: " + "h".repeat(70_000))),
                Arguments.of(431, head(post + "\r\nx: 1".repeat(600))));
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource("unsafeRequests")
    void aRequestThatAHostCouldReadAnotherWayIsNotSent(int status, String request) throws Exception {
        String reply = fixture.plainGuest().send(request).readToEnd();

        assertThat(reply).startsWith("HTTP/1.1 " + status + " ").containsPattern("\r\n\r\nmikan: [^\n]+\n$");
        assertThat(fixture.dialled).isEmpty();
    }

    @Test
    void aChunkedRequestIsWrittenAnewWithItsTrailers() throws Exception {
        String head = head("POST / HTTP/1.1", HOST, "Transfer-Encoding: chunked");
        fixture.plainGuest().send(head + "003;note=1\r\nabc\r\n" + head("0", "X-Sum: 6"));

        fixture.plainHost().expect(head + chunk("abc") + head("0", "X-Sum: 6"));
    }

    @Test
    void aMalformedChunkNeverCompletesTheRequest() throws Exception {
        String head = head("POST / HTTP/1.1", HOST, "Transfer-Encoding: chunked");
        Wire guest = fixture.plainGuest().send(head);
        Wire host = fixture.plainHost().expect(head);

        assertThat(guest.send("zz\r\n" + GET).readToEnd()).startsWith("HTTP/1.1 400 ");
        assertThat(host.readToEnd()).isEmpty();
    }

    @Test
    void anOfferOfH2cIsTakenOutAndAHostThatSwitchesAnywayIsRefused() throws Exception {
        Wire guest = fixture.plainGuest()
                .send(head(
                        "GET / HTTP/1.1",
                        "Connection: Upgrade, HTTP2-Settings",
                        HOST,
                        "HTTP2-Settings: AAEAAEAA",
                        "Upgrade: h2c"));

        fixture.plainHost().expect(GET).send(head("HTTP/1.1 101 Switching Protocols", "Upgrade: h2c"));

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 502 ");
    }

    @Test
    void theHostDecidesWhetherABodyShouldFollow() throws Exception {
        String put = head("PUT / HTTP/1.1", HOST, "Expect: 100-continue", "Content-Length: 4");
        String proceed = head("HTTP/1.1 100 Continue");
        Wire guest = fixture.plainGuest().send(put);
        Wire host = fixture.plainHost().expect(put).send(proceed);
        guest.expect(proceed).send("body");
        host.expect("body").send(OK);

        guest.expect(OK).send(put);
        host.expect(put).send(head("HTTP/1.1 413 Too Large", "Content-Length: 0"));

        assertThat(guest.readToEnd())
                .isEqualTo(head("HTTP/1.1 413 Too Large", "Content-Length: 0", "connection: close"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"HEAD 200", "GET 204", "GET 304"})
    void aReplyWithNoBodyKeepsItsLengthAndItsConnection(String kind) throws Exception {
        String request = head(kind.substring(0, kind.indexOf(' ')) + " / HTTP/1.1", HOST);
        String reply = head("HTTP/1.1 103 Early Hints", "Link: </a>")
                + head("HTTP/1.1" + kind.substring(kind.indexOf(' ')) + " Fine", "Content-Length: 99");
        Wire guest = fixture.plainGuest().send(request + GET);

        fixture.plainHost().expect(request).send(reply).expect(GET).send(OK);

        guest.expect(reply + OK);
    }

    @Test
    void messagesThatComeAByteAtATimeArriveWhole() throws Exception {
        String reply = head("HTTP/1.1 200 OK", "Transfer-Encoding: chunked");
        Wire guest = fixture.plainGuest();
        for (int i = 0; i < GET.length(); i++) {
            guest.send(GET.substring(i, i + 1));
        }
        Wire host = fixture.plainHost().expect(GET);
        for (char c : (reply + chunk("some text") + head("0", "X-Sum: 9")).toCharArray()) {
            host.send(String.valueOf(c));
        }

        assertThat(guest.expect(reply).readChunks()).isEqualTo("some text");
        guest.expect(head("X-Sum: 9"));
    }

    @Test
    void aGuestThatHalfClosesStillGetsItsReplies() throws Exception {
        Wire guest = fixture.plainGuest().send(GET + GET);
        guest.socket().shutdownOutput();

        Wire host = fixture.plainHost().expect(GET).send(OK);
        assertThat(host.readToEnd()).isEqualTo(GET);
        host.send(OK);

        assertThat(guest.readToEnd()).isEqualTo(OK + OK);
        until(() -> fixture.openGuests() == 0);
    }

    @Test
    void aReplyThatNobodyAskedForIsDropped() throws Exception {
        Wire guest = fixture.plainGuest().send(GET);
        Wire first = fixture.plainHost().expect(GET).send(OK + head("HTTP/1.1 408 Timeout"));
        assertThat(first.readToEnd()).isEmpty();

        guest.expect(OK).send(GET);
        fixture.plainHost().expect(GET).send(OK);

        guest.expect(OK);
    }

    @Test
    void aHostThatResetsResetsTheGuest() throws Exception {
        Wire guest = fixture.plainGuest().send(GET);
        Wire host = fixture.plainHost().expect(GET).send(head("HTTP/1.0 200 OK") + "part");
        guest.expect(head("HTTP/1.0 200 OK") + "part");

        host.reset();

        assertThatThrownBy(guest::readToEnd).isInstanceOf(SocketException.class);
    }

    @Test
    void aHostThatClosesWithNoReplyGives502() throws Exception {
        Wire guest = fixture.plainGuest().send(GET);

        fixture.plainHost().expect(GET).socket().close();

        assertThat(guest.readToEnd()).startsWith("HTTP/1.1 502 ").contains("before it answered");
    }

    @Test
    void aWebSocketCarriesBytesBothWays() throws Exception {
        String request = head("GET / HTTP/1.1", HOST, "Connection: Upgrade", "Upgrade: WebSocket");
        String reply = head("HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: websocket");
        Wire guest = fixture.plainGuest().send(request);
        Wire host = fixture.plainHost().expect(request).send(reply);

        guest.expect(reply).send("ping");
        host.expect("ping").send("pong").socket().shutdownOutput();

        assertThat(guest.readToEnd()).isEqualTo("pong");
        guest.send("late").socket().close();
        assertThat(host.readToEnd()).isEqualTo("late");
    }

    @Test
    void anUploadOfTinyChunksThatNobodyReadsStallsInLittleMemory() throws Exception {
        Wire guest = fixture.plainGuest().send(head("PUT / HTTP/1.1", HOST, "Transfer-Encoding: chunked"));
        fixture.plainHost().socket().setReceiveBufferSize(4096);
        var sent = new AtomicLong();
        var unused = inBackground(() -> {
            for (String chunks = chunk("x".repeat(40)).repeat(100); ; sent.addAndGet(chunks.length())) {
                guest.send(chunks);
            }
        });

        untilStalled(sent);

        assertThat(fixture.bufferBytes()).isLessThan(2 << 20);
        assertThat(fixture.proxy.heldBytes()).isLessThan(1 << 20);
    }

    @Test
    void manyUnfinishedLargeHeadsAreRefusedWhileSmallRequestsGoOn() throws Exception {
        var guests = new ArrayList<Wire>();
        for (int i = 0; i < 200; i++) {
            guests.add(fixture.plainGuest().send("GET / HTTP/1.1\r\nX-Big: " + "h".repeat(60_000)));
        }
        until(() -> {
            for (Wire guest : guests) {
                if (guest.socket().getInputStream().available() > 0) {
                    return guest.readHead().startsWith("HTTP/1.1 503 ");
                }
            }
            return false;
        });

        Wire small = fixture.plainGuest().send(GET);
        fixture.plainHost().expect(GET).send(OK);
        small.expect(OK);
        assertThat(fixture.proxy.heldBytes()).isLessThan(32 << 20);
    }

    @Test
    void aHeadThatNeverEndsIsClosed() throws Exception {
        restartWith(new Timeouts(NEVER, SOON, NEVER, SOON, Timeouts.DEFAULT.pause(), Duration.ofMillis(20)));

        assertThat(fixture.plainGuest().send("GET / HT").readToEnd()).isEmpty();
        until(() -> fixture.openGuests() == 0);
    }

    @Test
    void anExchangeInWhichNothingMovesIsReset() throws Exception {
        restartWith(new Timeouts(NEVER, NEVER, SOON, NEVER, Timeouts.DEFAULT.pause(), Duration.ofMillis(20)));

        assertThatThrownBy(fixture.plainGuest().send(GET)::readToEnd).isInstanceOf(SocketException.class);
    }
}
