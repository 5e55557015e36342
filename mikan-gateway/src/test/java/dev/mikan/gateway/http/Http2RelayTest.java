package dev.mikan.gateway.http;

import static dev.mikan.gateway.http.Http2Wire.MAX_FRAME;
import static dev.mikan.gateway.http.ProxyFixture.A;
import static dev.mikan.gateway.http.ProxyFixture.B;
import static dev.mikan.gateway.http.ProxyFixture.PLACEHOLDER;
import static dev.mikan.gateway.http.ProxyFixture.VALUE;
import static dev.mikan.gateway.http.ProxyFixture.secret;
import static io.netty.handler.codec.http2.Http2CodecUtil.DEFAULT_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_ENABLE_PUSH;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_MAX_CONCURRENT_STREAMS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameTypes;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class Http2RelayTest extends ProxyTestBase {
    private static final String BEARER = "authorization: Bearer " + PLACEHOLDER;
    private static final String OK = ":status: 200";

    private Http2Wire guest;
    private Http2Wire host;

    @BeforeEach
    void connect() throws Exception {
        var ends = fixture.tls("h2");
        guest = Http2Wire.client(ends.guest()).sync();
        host = Http2Wire.server(ends.host()).sync();
    }

    private static String[] post(String path, String... more) {
        return Stream.concat(
                        Stream.of(":method: POST", ":scheme: https", ":authority: " + A, ":path: " + path),
                        Stream.of(more))
                .toArray(String[]::new);
    }

    /** Opens a stream with the placeholder, and gives the headers that the host got. */
    private String open(int stream, boolean end) throws Exception {
        guest.headers(stream, end, post("/", BEARER));
        String received = host.next();
        assertThat(received).startsWith(stream + " HEADERS ");
        return received;
    }

    @Test
    void aTwoWayStreamIsSwappedInItsHeadersAndSwappedBackEverywhere() throws Exception {
        String path = "/" + "p".repeat(5_000) + "?" + PLACEHOLDER;
        String big = "x-big: " + "~".repeat(20_000);
        guest.headers(1, false, post(path, BEARER, "accept-encoding: br", "te: trailers", big));
        host.expect("1 HEADERS "
                + List.of(post(
                        path, "authorization: Bearer " + VALUE, "te: trailers", big, "accept-encoding: identity")));

        host.headers(1, false, ":status: 103").headers(1, false, OK, "x-echo: " + VALUE);
        guest.expect("1 HEADERS [:status: 103]", "1 HEADERS [:status: 200, x-echo: " + PLACEHOLDER + "]");
        guest.data(1, false, PLACEHOLDER);
        host.expect("1 DATA " + PLACEHOLDER).data(1, false, "one " + VALUE.substring(0, 5));
        guest.expect("1 DATA one ").headers(1, true, "x-sum: " + PLACEHOLDER);
        host.expect("1 HEADERS [x-sum: " + PLACEHOLDER + "] END").data(1, false, VALUE.substring(5) + " real");
        guest.expect("1 DATA " + PLACEHOLDER + " ");
        host.headers(1, true, "grpc-message: " + VALUE);

        guest.expect("1 DATA real", "1 HEADERS [grpc-message: " + PLACEHOLDER + "] END");
        assertThat(fixture.requests).containsExactly("POST " + A + ":443/" + "p".repeat(5_000) + " [TOKEN]");
        host.sync();
    }

    @Test
    void aRotationAppliesToTheNextStreamAndALengthThatMayChangeIsDropped() throws Exception {
        assertThat(open(1, true)).contains(VALUE);
        host.headers(1, false, OK, "content-length: 24").data(1, true, VALUE);
        guest.expect("1 HEADERS [:status: 200, content-length: 24]", "1 DATA " + PLACEHOLDER + " END");

        fixture.secrets = List.of(secret("shorter-value"));
        assertThat(open(3, true)).contains("Bearer shorter-value");
        host.headers(3, false, OK, "content-length: 37").data(3, true, "shorter-value" + VALUE);
        guest.expect("3 HEADERS [:status: 200]", "3 DATA " + PLACEHOLDER + PLACEHOLDER + " END");

        fixture.allowed = List.of();
        assertThat(guest.headers(5, true, post("/", BEARER)).next()).startsWith("5 HEADERS [:status: 403");
        host.sync();
    }

    static Stream<Arguments> unsafeRequests() {
        return Stream.of(
                Arguments.of(421, new String[] {":method: GET", ":scheme: https", ":authority: " + B, ":path: /"}),
                Arguments.of(
                        421, new String[] {":method: GET", ":scheme: https", ":authority: " + A + ":1", ":path: /"}),
                Arguments.of(421, new String[] {":method: GET", ":scheme: http", ":authority: " + A, ":path: /"}),
                Arguments.of(421, post("/", "host: " + B)),
                Arguments.of(403, new String[] {":method: GET", ":scheme: https", ":path: /"}),
                Arguments.of(405, new String[] {":method: CONNECT", ":authority: " + A}),
                Arguments.of(400, post("https://" + B + "/")),
                Arguments.of(400, post("/ HTTP/1.1")),
                Arguments.of(400, post("/", "host: " + A, "host: " + A)));
    }

    @Test
    void aLineBreakInAValueResetsItsStreamAndIsNotSent() throws Exception {
        guest.headers(1, true, post("/", "x-a: 1\r\nHost: " + B)).expect("1 RESET PROTOCOL_ERROR");

        assertThat(open(3, true)).contains(VALUE);
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource("unsafeRequests")
    void anUnsafeRequestIsAnsweredOnItsOwnStreamAndNotSent(int status, String[] headers) throws Exception {
        guest.headers(1, false, headers).data(1, false, "body");

        assertThat(guest.next()).startsWith("1 HEADERS [:status: " + status);
        assertThat(guest.next()).startsWith("1 DATA mikan: ").endsWith("\n END");
        guest.expect("1 RESET NO_ERROR");
        assertThat(open(3, true)).contains(VALUE);
    }

    @Test
    void aResetIsPassedOnWithItsCode() throws Exception {
        open(1, false);
        open(3, false);

        guest.reset(1, Http2Error.CANCEL);
        host.expect("1 RESET CANCEL").reset(3, Http2Error.ENHANCE_YOUR_CALM);

        guest.expect("3 RESET ENHANCE_YOUR_CALM");
        host.sync();
    }

    @Test
    void aWholeReplyIsDeliveredBeforeTheResetThatStopsAnUpload() throws Exception {
        guest.set(SETTINGS_INITIAL_WINDOW_SIZE, 0).sync();
        open(1, false);

        host.headers(1, false, OK)
                .data(1, true, "enough")
                .reset(1, Http2Error.NO_ERROR)
                .sync();

        guest.expect("1 HEADERS [:status: 200]").openWindow(1, 100);
        guest.expect("1 DATA enough END", "1 RESET NO_ERROR");
    }

    @Test
    void afterGoAwayOpenStreamsFinishAndThoseNotTakenAreRefused() throws Exception {
        open(1, true);
        open(3, true);

        host.goAway(1, VALUE);
        guest.expect("3 RESET REFUSED_STREAM", "GOAWAY 3 NO_ERROR");
        host.headers(1, true, OK);

        guest.expect("1 HEADERS [:status: 200] END");
        assertThatThrownBy(guest::next).isInstanceOf(EOFException.class);
    }

    @Test
    void whenTheHostClosesAWholeReplyIsStillDeliveredAndAHalfOneIsReset() throws Exception {
        guest.set(SETTINGS_INITIAL_WINDOW_SIZE, 0).sync();
        open(1, true);
        open(3, true);

        host.headers(1, false, OK).data(1, true, "whole").headers(3, false, OK).sync();
        host.wire.socket().close();

        guest.expect(
                "1 HEADERS [:status: 200]", "3 HEADERS [:status: 200]", "3 RESET INTERNAL_ERROR", "GOAWAY 3 NO_ERROR");
        guest.openWindow(1, 100).expect("1 DATA whole END");
        assertThatThrownBy(guest::next).isInstanceOf(EOFException.class);
    }

    @Test
    void aStreamThatNobodyReadsGetsNoMoreWindowAndHoldsUpNoOther() throws Exception {
        guest.set(SETTINGS_INITIAL_WINDOW_SIZE, 0).openWindow(0, 1 << 30).sync();
        open(1, true);
        int window = host.settings.get(SETTINGS_INITIAL_WINDOW_SIZE);
        host.headers(1, false, OK);
        for (int sent = 0; sent < window; sent += MAX_FRAME) {
            host.data(1, false, "x".repeat(MAX_FRAME));
        }

        open(3, true);
        host.headers(3, false, OK).data(3, true, "small").sync();
        guest.expect("1 HEADERS [:status: 200]", "3 HEADERS [:status: 200]").openWindow(3, 5);
        guest.expect("3 DATA small END");
        assertThat(host.sync().credit).doesNotContainKey(1);

        guest.openWindow(1, window);
        for (int read = 0; read < window; ) {
            read += guest.next().length() - "1 DATA ".length();
        }
        assertThat(host.sync().credit.get(1)).isGreaterThanOrEqualTo(window / 2);
    }

    @Test
    void anUploadGetsMoreWindowOnlyAsTheHostTakesIt() throws Exception {
        open(1, false);
        int window = guest.settings.get(SETTINGS_INITIAL_WINDOW_SIZE);
        for (int sent = 0; sent < window; sent += MAX_FRAME) {
            guest.data(1, false, "x".repeat(Math.min(MAX_FRAME, window - sent)));
        }
        assertThat(guest.sync().credit).doesNotContainKey(1);

        host.openWindow(0, window).openWindow(1, window - DEFAULT_WINDOW_SIZE);
        for (int read = 0; read < window; ) {
            read += host.next().length() - "1 DATA ".length();
        }
        assertThat(guest.sync().credit.get(1)).isGreaterThanOrEqualTo(window / 2);
    }

    @Test
    void streamsWaitForAHostThatTakesFewer() throws Exception {
        host.set(SETTINGS_MAX_CONCURRENT_STREAMS, 1).sync();
        open(1, true);
        guest.headers(3, true, post("/cancelled"))
                .headers(5, false, post("/next"))
                .data(5, true, "body");
        guest.reset(3, Http2Error.CANCEL).sync();

        host.sync().headers(1, true, OK);

        host.expect("5 HEADERS " + List.of(post("/next")), "5 DATA body END");
    }

    @Test
    void streamsBeyondTheLimitAreRefused() throws Exception {
        int stream = 1;
        for (int i = 0; i < guest.settings.get(SETTINGS_MAX_CONCURRENT_STREAMS); i++, stream += 2) {
            open(stream, true);
        }

        guest.headers(stream, true, post("/")).expect(stream + " RESET REFUSED_STREAM");
        host.sync();
    }

    @Test
    void pushIsOffAndAHostThatPushesIsDropped() throws Exception {
        assertThat(host.settings).containsEntry(SETTINGS_ENABLE_PUSH, 0);
        open(1, true);

        host.send(Http2FrameTypes.PUSH_PROMISE, 4, 1, Http2Wire.number(2) + "\u0082");

        guest.expect("1 RESET INTERNAL_ERROR", "GOAWAY 1 NO_ERROR");
    }

    @Test
    void aGuestThatPingsAndNeverReadsIsDropped() throws Exception {
        guest.wire.raw().setReceiveBufferSize(4096);
        String pings = Http2Wire.frame(Http2FrameTypes.PING, 0, 0, "12345678").repeat(900);

        assertThatThrownBy(() -> {
                    for (int i = 0; i < 5_000; i++) {
                        guest.wire.send(pings);
                    }
                })
                .isInstanceOf(IOException.class);
    }
}
