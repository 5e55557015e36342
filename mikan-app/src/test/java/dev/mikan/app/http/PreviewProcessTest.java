package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.MikanProcess;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Previews of a real {@code mikan serve}. */
class PreviewProcessTest {
    private static final String CHAT = Api.conversation("D1");
    private static final int HEAP_MEGABYTES = 64;
    private static final int BODY_MEGABYTES = 100;

    @Test
    void aPreviewOutlivesARestartIsNeverWrittenDownAndEndsAtAPurge(@TempDir Path directory) throws Exception {
        MikanProcess mikan = MikanProcess.in(directory)
                .env("MIKAN_API_TOKEN", TestServer.TOKEN)
                .jvmOption("-Xmx" + HEAP_MEGABYTES + "m");
        String[] serve = {"serve", "--listen=:0", "--preview-url=https://*.Example.com/", "workspace"};
        try (var app = new FakeApp()) {
            URI link;
            try (var first = mikan.start(serve)) {
                link = URI.create(api(first)
                        .post(CHAT + "/previews", Map.of("port", app.port()))
                        .field("url"));
            }
            assertThat(link.toString()).matches("https://[0-9a-f]{32}\\.example\\.com/");
            String host = link.getHost();
            String secret = host.substring(0, 32);

            try (var second = mikan.start(serve)) {
                Api api = api(second);
                int port = api.base().getPort();
                api.run(CHAT, "true");
                try (RawHttp visitor = RawHttp.visit(port, host, "GET /", "Origin: https://" + host)) {
                    assertThat(app.answer("HTTP/1.1 302 Found\nLocation: http://localhost:" + app.port() + "/a\n\n"))
                            .contains("Origin: http://localhost:");
                    assertThat(visitor.readResponse()).contains("Location: " + link + "a\n");
                }
                echoMoreThanTheHeap(app, port, host);
                sendBadResponses(app, port, host);
                assertThat(second.stderr())
                        .as("a sandbox cannot write to the log")
                        .hasLineCount(2);
                sendBadRequests(port, host);
                assertThat(api.get("/metrics").text())
                        .contains("mikan_preview_requests_total{result=\"forwarded\"}")
                        .doesNotContain(secret);
                assertThat(allText(mikan.stateDirectory()))
                        .contains("\"event\":\"preview\"")
                        .doesNotContain(secret);

                api.delete(CHAT + "?purge=true").is(204);

                try (RawHttp visitor = RawHttp.visit(port, host, "GET /")) {
                    assertThat(visitor.readResponse()).startsWith("HTTP/1.1 404");
                }
                second.signal("TERM");
                assertThat(second.finish().stderr()).doesNotContain(secret);
            }
        }
    }

    private static void echoMoreThanTheHeap(FakeApp app, int port, String host) throws Exception {
        long length = (long) BODY_MEGABYTES << 20;
        try (RawHttp visitor = RawHttp.visit(port, host, "POST /", "Content-Length: " + length);
                RawHttp peer = app.accept()) {
            peer.readHead();
            peer.send("HTTP/1.1 200 OK\nContent-Length: " + length + "\n\n");
            var echo = new FutureTask<>(() ->
                    peer.socket().getInputStream().transferTo(peer.socket().getOutputStream()));
            var upload = new FutureTask<>(() -> {
                OutputStream out = visitor.socket().getOutputStream();
                for (int i = 0; i < BODY_MEGABYTES; i++) {
                    out.write(megabyte(i));
                }
                return true;
            });
            Thread.startVirtualThread(echo);
            Thread.startVirtualThread(upload);

            visitor.readHead();
            for (int i = 0; i < BODY_MEGABYTES; i++) {
                assertThat(Arrays.mismatch(visitor.socket().getInputStream().readNBytes(1 << 20), megabyte(i)))
                        .isEqualTo(-1);
            }
            assertThat(echo.get()).isEqualTo(length);
        }
    }

    private static byte[] megabyte(int seed) {
        byte[] bytes = new byte[1 << 20];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    private static void sendBadResponses(FakeApp app, int port, String host) throws IOException {
        for (String response : PreviewProxyTest.badResponses().toList()) {
            try (RawHttp visitor = RawHttp.visit(port, host, "GET /")) {
                app.answer(response);
                assertThat(visitor.readHead()).startsWith("HTTP/1.1 502");
            }
        }
        try (RawHttp visitor = RawHttp.visit(port, host, "GET /")) {
            app.answer("HTTP/1.1 200 OK\nContent-Length: 8\n\nhalf");
            assertThat(visitor.readToEnd()).endsWith("half");
        }
    }

    /** Jetty logs some of these, with the host. */
    private static void sendBadRequests(int port, String host) throws IOException {
        try (RawHttp badPort = RawHttp.visit(port, host + ":x", "GET /");
                RawHttp twoHosts = RawHttp.visit(port, host, "GET /", "Host: " + host);
                RawHttp badPath = RawHttp.visit(port, host, "GET /../%")) {
            for (RawHttp visitor : new RawHttp[] {badPort, twoHosts, badPath}) {
                assertThat(visitor.readHead()).startsWith("HTTP/1.1 400");
            }
        }
    }

    private static String allText(Path directory) throws IOException {
        var text = new StringBuilder();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                text.append(file).append(Files.readString(file, ISO_8859_1));
            }
        }
        return text.toString();
    }

    private static Api api(MikanProcess.Running server) {
        return new Api(URI.create(server.awaitOutput("Listening on (\\S+) ").group(1)), Map.of()).as(TestServer.TOKEN);
    }
}
