package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What passes between a preview's visitor and the server in the sandbox. */
class PreviewProxyTest extends OnHost {
    private static final String OK = "HTTP/1.1 200 OK\nContent-Length: 2\n\nok";
    private static final String EVENTS = "HTTP/1.1 200 OK\nContent-Type: text/event-stream\n\n";
    private static final String SWITCH = "HTTP/1.1 101 Switching\nConnection: Upgrade\nUpgrade: websocket\n";

    private FakeApp app;
    private String id;
    private URI link;
    private String origin;

    @BeforeEach
    void makePreview() throws IOException {
        app = new FakeApp();
        Api.Reply made =
                api.post(chat + "/previews", Map.of("port", app.port())).is(201);
        id = made.field("id");
        link = URI.create(made.field("url"));
        origin = "http://" + link.getAuthority();
    }

    @AfterEach
    void everyRequestGivesItsPlaceBack() throws IOException {
        app.close();
        eventually(() -> gauge("mikan_preview_requests_in_flight") == 0);
    }

    @Test
    void theServerSeesABrowserOnLocalhostAndNeverTheLink() throws IOException {
        String head = received(
                "Origin: " + origin,
                "Referer: " + origin + "/from?a=1",
                "X-Forwarded-Host: " + link.getAuthority(),
                "Forwarded: host=" + link.getHost(),
                "Connection: X-Private, Upgrade",
                "Upgrade: h2c",
                "X-Private: 1",
                "Accept: Text/HTML");

        assertThat(head).isEqualTo("""
                GET /a%2Fb//c?d=%20&e HTTP/1.1
                Host: localhost:PORT
                Origin: http://localhost:PORT
                Referer: http://localhost:PORT/from?a=1
                Accept: Text/HTML
                Connection: close

                """.replace("PORT", String.valueOf(app.port())));
    }

    @Test
    void aForeignOriginStaysForeign() throws IOException {
        String sibling = "http://" + "0".repeat(32) + ".localhost:" + link.getPort();

        assertThat(received("Origin: " + sibling)).contains("Origin: " + sibling + "\n");
        assertThat(received("Referer: " + origin + "0/")).contains("Referer: " + origin + "0/\n");
        assertThat(received("Origin: null", "Sec-Fetch-Site: same-site")).contains("Origin: null\n");
        assertThat(received("Origin: null")).contains("Origin: null\n");
    }

    @Test
    void mikansCredentialsStayBehindAndTheApplicationsPass() throws IOException {
        String scoped = api.post(chat + "/tokens", "").field("token");

        assertThat(received(
                        "Authorization: Bearer " + TestServer.TOKEN,
                        "Authorization: bearer " + scoped,
                        "Cookie: mikan-browser=0123"))
                .doesNotContain("Authorization", "Cookie");
        assertThat(received("Authorization: Bearer the-apps", "Cookie: a=1; mikan-browser=0123; b=2"))
                .contains("Authorization: Bearer the-apps\n", "Cookie: a=1; b=2\n");
    }

    @Test
    void aResponseActsOnItsOwnOriginAlone() throws IOException {
        String response = relayed("""
                HTTP/1.1 200 OK
                Set-Cookie: domain=1; Path=/;  DOMAIN = example.com; HttpOnly
                Set-Cookie: b=2;Domain=localhost
                Referrer-Policy: unsafe-url
                Clear-Site-Data: "cookies"
                Alt-Svc: h2=":1"
                X-Accel-Redirect: /internal
                X-Accel-Buffering: no
                X-Large: LARGE
                Content-Length: 0

                """.replace("LARGE", "x".repeat(30_000)));

        assertThat(response)
                .contains("Set-Cookie: domain=1; Path=/; HttpOnly\n", "Set-Cookie: b=2\n", "X-Accel-Buffering: no")
                .contains("Referrer-Policy: no-referrer\n", "x".repeat(30_000))
                .doesNotContain("unsafe-url", "Clear-Site-Data", "Alt-Svc", "X-Accel-Redirect");
    }

    @ParameterizedTest
    @CsvSource({
        "http://localhost:PORT/a?b, ORIGIN/a?b",
        "//127.0.0.1:PORT, ORIGIN",
        "http://[::1]:PORT/, ORIGIN/",
        "/relative, /relative",
        "http://localhost:1/, http://localhost:1/",
        "http://localhost:PORT@example.com/, http://localhost:PORT@example.com/"
    })
    void aRedirectToTheServerItselfLeadsBackToThePreview(String sent, String expected) throws IOException {
        String port = String.valueOf(app.port());

        assertThat(relayed("HTTP/1.1 302 Found\nLocation: " + sent.replace("PORT", port) + "\n\n"))
                .contains("Location: " + expected.replace("PORT", port).replace("ORIGIN", origin) + "\n");
    }

    @Test
    void noRouteOfMikansAnswersOnAPreviewsOrigin() throws IOException {
        String unknown = "0".repeat(32) + ".localhost";
        String token = "Authorization: Bearer " + TestServer.TOKEN;
        for (String path : new String[] {"/health", "/metrics", "/login/page", chat}) {
            try (RawHttp visitor = RawHttp.visit(link, "GET " + path, token)) {
                app.answer(OK);
                assertThat(visitor.readResponse()).endsWith("\n\nok");
            }
            for (String host :
                    new String[] {unknown, unknown.toUpperCase(Locale.ROOT) + ".", "www." + link.getHost()}) {
                try (RawHttp visitor = RawHttp.visit(link.getPort(), host, "GET " + path, token)) {
                    assertThat(visitor.readResponse())
                            .startsWith("HTTP/1.1 404")
                            .contains("text/plain", "There is no such preview");
                }
            }
        }
    }

    @Test
    void aPlainPageSaysThatNothingListens() throws IOException {
        app.close();

        assertThat(RawHttp.fetch(link, "/"))
                .startsWith("HTTP/1.1 502")
                .contains("Referrer-Policy: no-referrer", "Nothing is listening");
    }

    @Test
    void oneConnectionCarriesResponsesOfEveryFraming() throws IOException {
        try (RawHttp visitor = RawHttp.visit(link, "HEAD /")) {
            String get = "GET / HTTP/1.1\nHost: " + link.getAuthority() + "\n\n";
            app.answer("HTTP/1.1 200 OK\nContent-Length: 99\n\n");
            assertThat(visitor.readHead()).contains("Content-Length: 99\n");
            visitor.send(get);
            app.answer("HTTP/1.1 304 Not Modified\nContent-Length: 99\n\n");
            assertThat(visitor.readHead()).startsWith("HTTP/1.1 304");
            visitor.send(get);
            app.answer("HTTP/1.1 100 Continue\n\nHTTP/1.1 103 Early Hints\nLink: </a>\n\n" + OK);
            assertThat(visitor.readResponse()).startsWith("HTTP/1.1 200").endsWith("\n\nok");
            visitor.send(get);
            app.answer("HTTP/1.0 404 Gone\n\nuntil the end");
            assertThat(visitor.readResponse()).startsWith("HTTP/1.1 404").contains("until the end");
            visitor.send(get);
            app.answer("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n3\none\n0\nX-Trailer: 1\n\n");
            assertThat(visitor.readResponse()).endsWith("\n\n3\none\n0\n\n");
            visitor.send(get);
            app.answer(OK + "HTTP/1.1 500 Smuggled\n\n");
            assertThat(visitor.readResponse()).endsWith("\n\nok");
            visitor.send(get);
            app.answer("HTTP/1.1 204 No Content\n\n");
            assertThat(visitor.readHead()).startsWith("HTTP/1.1 204");
        }
    }

    static Stream<String> badResponses() {
        return Stream.of(
                "",
                "SSH-2.0-OpenSSH\n",
                "HTTP/1.1 200 OK\nCut: o",
                "HTTP/1.1 999 Odd\n\n",
                "HTTP/1.1 200 OK\nLarge: " + "x".repeat(33 << 10) + "\n\n",
                "HTTP/1.1 200 OK\n" + "A: 1\n".repeat(300) + "\n",
                "HTTP/1.1 200 OK\nContent-Length: 1\nContent-Length: 2\n\nok",
                "HTTP/1.1 100 Continue\n\n".repeat(20) + OK,
                SWITCH + "\n");
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("badResponses")
    void aResponseThatIsNoValidHttpGivesAPlainPage(String response) throws IOException {
        assertThat(relayed(response)).startsWith("HTTP/1.1 502").contains("no valid HTTP response");
    }

    @Test
    void aBodyThatBreaksOffNeverLooksWhole() throws IOException {
        try (RawHttp visitor = RawHttp.visit(link, "GET /")) {
            app.answer("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n4\nhalf\n");

            assertThat(visitor.readToEnd()).endsWith("half");
        }
        RawHttp visitor = RawHttp.visit(link, "POST /", "Transfer-Encoding: chunked");
        visitor.send("4\nhalf\n");
        try (RawHttp peer = app.accept()) {
            assertThat(peer.readUntil("half\n")).contains("Transfer-Encoding: chunked");
            visitor.close();

            assertThat(peer.readToEnd()).isEmpty();
        }
    }

    @Test
    void aServerMayAnswerBeforeItHasReadTheBody() throws IOException {
        int length = 16 << 20;
        try (RawHttp visitor = RawHttp.visit(link, "POST /", "Content-Length: " + length);
                RawHttp peer = app.accept()) {
            peer.readHead();
            peer.send("HTTP/1.1 413 Too Large\nContent-Length: 2\n\nno");
            visitor.socket().getOutputStream().write(new byte[length]);

            assertThat(visitor.readResponse()).startsWith("HTTP/1.1 413").endsWith("no");
        }
    }

    @Test
    void eventsArriveAsTheyAreWrittenAndASilentStreamEndsWhenItsVisitorLeaves() throws IOException {
        RawHttp visitor = RawHttp.visit(link, "GET /events");
        try (RawHttp peer = app.accept()) {
            peer.readHead();
            peer.send(EVENTS);
            assertThat(visitor.readHead()).contains("text/event-stream");
            peer.send("data: first\n\n");
            visitor.readUntil("data: first\n\n");
            visitor.close();

            assertThat(peer.readToEnd()).isEmpty();
        }
    }

    @Test
    void aWebSocketCarriesBytesBothWaysUntilThePreviewIsDeleted() throws IOException {
        try (RawHttp visitor = RawHttp.visit(link, "GET /ws", "Connection: keep-alive, Upgrade", "Upgrade: websocket");
                RawHttp peer = app.accept()) {
            assertThat(peer.readHead()).contains("Connection: Upgrade\n", "Upgrade: websocket\n");
            peer.send(SWITCH + "Sec-WebSocket-Accept: proof\n\ngreeting");
            assertThat(visitor.readHead()).startsWith("HTTP/1.1 101").contains("Sec-WebSocket-Accept: proof");
            assertThat(visitor.readUntil("greeting")).isEqualTo("greeting");
            visitor.send("up");
            assertThat(peer.readUntil("up")).isEqualTo("up");
            peer.send("down");
            assertThat(visitor.readUntil("down")).isEqualTo("down");

            api.delete(chat + "/previews/" + id).is(204);

            assertThat(visitor.readToEnd()).isEmpty();
            assertThat(peer.readToEnd()).isEmpty();
        }
        assertThat(RawHttp.fetch(link, "/")).startsWith("HTTP/1.1 404");
    }

    @Test
    void aPreviewAtItsLimitGets429AndHoldsUpNeitherAnotherNorTheApi() throws IOException {
        URI other = URI.create(
                api.post(chat + "/previews", Map.of("port", app.port())).field("url"));
        var held = new ArrayList<RawHttp>();
        try {
            for (int i = 0; i < 128; i++) {
                held.add(RawHttp.visit(link, "GET /stall"));
                held.add(app.accept());
            }

            assertThat(RawHttp.fetch(link, "/")).startsWith("HTTP/1.1 429").contains("Retry-After: 1");
            assertThat(api.run(chat, "echo free")).isEqualTo("free\n");
            try (RawHttp visitor = RawHttp.visit(other, "GET /")) {
                app.answer(OK);
                assertThat(visitor.readResponse()).endsWith("ok");
            }
        } finally {
            for (RawHttp connection : held) {
                connection.close();
            }
        }
    }

    @Test
    void onTheHostsNetworkAConversationsTokenMakesNoPreviewAndTheListHasNoLink() {
        Api scoped = api.as(api.post(chat + "/tokens", "").field("token"));

        scoped.post(chat + "/previews", Map.of("port", app.port())).problem(403, "denied");
        assertThat(scoped.get(chat + "/previews").is(200).text()).contains(id).doesNotContain("url");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{}",
                "{\"port\": 0}",
                "{\"port\": 4294967376}",
                "{\"port\": 80, \"ttlSeconds\": 0}",
                "{\"port\": 80, \"ttlSeconds\": 1e30}"
            })
    void aBadPortOrLifetimeIsRefused(String body) {
        api.post(chat + "/previews", body).problem(400, "invalid");
    }

    /** The head that the server gets for a request with these headers. */
    private String received(String... headers) throws IOException {
        try (RawHttp visitor = RawHttp.visit(link, "GET /a%2Fb//c?d=%20&e", headers)) {
            String head = app.answer(OK);
            assertThat(visitor.readResponse()).endsWith("ok");
            return head;
        }
    }

    /** What the visitor gets for this response. */
    private String relayed(String response) throws IOException {
        try (RawHttp visitor = RawHttp.visit(link, "GET /")) {
            app.answer(response);
            return visitor.readResponse();
        }
    }
}
