package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;

/** One large file from a sandbox in {@code image:}, through a preview and through the exec stream of one {@code mikan serve}. */
final class PreviewScenario implements Scenario {
    private static final String ID = "bench";
    private static final int PORT = 3000;
    private static final int MEGABYTES = 200;
    private static final int ROUNDS = 9;

    /**
     * The file's every byte. The exec stream sends it with no escape, which is that stream's best case. No header or frame
     * holds it, so counting it checks both replies with the same work.
     */
    private static final char FILLER = '~';

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (var server = new Server("image:" + Tools.BUSYBOX, scratch, "{}")) {
            server.run(ID, "head -c %d000000 /dev/zero | tr '\\0' '%c' >file".formatted(MEGABYTES, FILLER));
            server.run(ID, "httpd -p 127.0.0.1:" + PORT + " >/dev/null 2>&1");
            URI link = URI.create(server.call("POST", Server.conversation(ID) + "/previews", Map.of("port", PORT))
                    .path("url")
                    .asString());
            Samples.Work preview = () -> download(server, previewRequest(link));
            Samples.Work stream = () -> download(server, execRequest(server));
            var previewTimes = new Samples();
            var streamTimes = new Samples();
            Samples.warmUp(3, preview);
            Samples.warmUp(3, stream);
            for (int round = 0; round < ROUNDS; round++) {
                previewTimes.take(1, preview);
                streamTimes.take(1, stream);
            }
            report.figure(MEGABYTES + " MB through a preview", MEGABYTES * 1e3 / previewTimes.median(), "MB/s");
            report.figure(MEGABYTES + " MB through the exec stream", MEGABYTES * 1e3 / streamTimes.median(), "MB/s");
            report.atLeast("Preview's rate / exec stream's", streamTimes.median() / previewTimes.median(), 0.8);
            server.send("DELETE", Server.conversation(ID), new byte[0]);
        }
    }

    private static String previewRequest(URI link) {
        return "GET /file HTTP/1.1\r\nHost: " + link.getAuthority() + "\r\nConnection: close\r\n\r\n";
    }

    private static String execRequest(Server server) {
        String body = "{\"command\": \"cat file\"}";
        return String.join(
                "\r\n",
                "POST " + Server.conversation(ID) + "/exec HTTP/1.1",
                "Host: " + server.uri().getAuthority(),
                "Authorization: " + server.authorization(),
                "Accept: text/event-stream",
                "Content-Type: application/json",
                "Content-Length: " + body.length(),
                "Connection: close",
                "",
                body);
    }

    /** On a bare socket, so that the client takes little of the machine, and need not resolve the preview's name. */
    private static void download(Server server, String request) throws IOException {
        try (var socket = new Socket(server.uri().getHost(), server.uri().getPort())) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream().write(request.getBytes(UTF_8));
            InputStream reply = socket.getInputStream();
            var buffer = new byte[128 * 1024];
            long received = 0;
            for (int length = reply.read(buffer); length >= 0; length = reply.read(buffer)) {
                received += countFiller(buffer, length);
            }
            Tools.check(received == MEGABYTES * 1_000_000L, "a reply held " + received + " bytes of the file");
        }
    }

    private static int countFiller(byte[] bytes, int length) {
        int count = 0;
        for (int i = 0; i < length; i++) {
            count += bytes[i] == FILLER ? 1 : 0;
        }
        return count;
    }
}
