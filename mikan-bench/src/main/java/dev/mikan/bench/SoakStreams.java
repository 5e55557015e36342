package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.bench.Ledger.Breach;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** What the soak test does through the helper: requests with a bound secret, terminals and previews. */
final class SoakStreams {
    /** In the workspace. It holds this machine's curl and busybox, since the image has no curl and the host no httpd. */
    static final String TOOLS = "skills/tools";

    private static final String CURL = "t=/workspace/" + TOOLS
            + "; $t/loader --library-path $t $t/curl -sSf --max-time 60 -H \"Authorization: $TOKEN\" https://";

    private final SoakClient client;
    private final SoakHosts hosts;
    private final boolean filtered;

    /** What may be stored: the last acknowledged value, and those sent since whose fate is unknown. */
    private final Set<String> values = new HashSet<>();

    SoakStreams(SoakClient client, SoakHosts hosts, boolean filtered) {
        this.client = client;
        this.hosts = hosts;
        this.filtered = filtered;
    }

    void rotateBoundSecret() throws IOException, InterruptedException {
        String value = SoakHosts.SECRET_START + "-" + client.id() + "-" + client.next();
        values.add(value);
        client.send("PUT", "/vault/env/TOKEN?host=" + SoakHosts.SECRET_HOST, value.getBytes(UTF_8));
        values.retainAll(Set.of(value));
        client.count("Vault changes");
    }

    /** Sends the placeholder to both hosts, and looks for the value wherever a command could find it. */
    void useBoundSecret() throws IOException, InterruptedException {
        var unused = client.run(
                "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/mikan/credentials/* 2>/dev/null; :");
        if (!filtered) {
            client.expect(client.run("printf %s \"$TOKEN\"").isEmpty(), Breach.WRONG_RESULT, "has a bound variable");
            return;
        }
        List<String> seen = client.run("set -e; echo \"$TOKEN\"; " + CURL + SoakHosts.SECRET_HOST + "/" + client.id()
                        + "; " + CURL + SoakHosts.OTHER_HOST + "/" + client.id())
                .lines()
                .toList();
        client.expect(
                seen.size() == 3
                        && Set.copyOf(seen).size() == 1
                        && seen.getFirst().startsWith("mikan_"),
                Breach.WRONG_RESULT,
                "the hosts echoed " + seen);
        client.expect(
                values.contains(hosts.take(client.id())), Breach.CROSSED, "its host did not get its present secret");
        client.count("Requests with a bound secret");
    }

    void terminal() throws IOException, InterruptedException {
        String typed = client.mark();
        String path = "/terminals/"
                + client.call("POST", "/terminals", Map.of("command", "read -r line; echo \"got $line\"; exit 7"))
                        .path("id")
                        .asString();
        client.send("POST", path + "/input", (typed + "\r").getBytes(UTF_8));
        JsonNode screen = client.call("GET", path + "/screen", Map.of());
        for (int poll = 0; screen.path("running").asBoolean() && poll < 600; poll++) {
            Thread.sleep(100);
            screen = client.call("GET", path + "/screen", Map.of());
        }
        client.send("DELETE", path, new byte[0]);
        if (!screen.path("outcome").asString().equals("exited")) {
            throw new IOException("the terminal gave " + screen);
        }
        client.expect(
                client.checked(screen.path("text").asString()).strip().equals(typed + "\ngot " + typed)
                        && screen.path("exitCode").asInt(-1) == 7,
                Breach.WRONG_RESULT,
                "the terminal gave " + screen);
        client.count("Terminals");
    }

    void preview() throws IOException, InterruptedException {
        String page = client.mark();
        // A server that runs already has the port, and serves the new page.
        var unused = client.run("mkdir -p /tmp/www && echo '" + page + "' > /tmp/www/index.html && { /workspace/"
                + TOOLS + "/busybox httpd -p 127.0.0.1:8000 -h /tmp/www >/dev/null 2>&1; :; }");
        JsonNode preview = client.call("POST", "/previews", Map.of("port", 8000, "ttlSeconds", 120));
        URI link = URI.create(preview.path("url").asString());
        String reply = visit(link);
        if (!reply.startsWith("HTTP/1.1 200") || !reply.endsWith(">\n")) {
            throw new IOException("the preview gave " + reply);
        }
        client.expect(
                client.checked(reply).endsWith("\r\n\r\n" + page + "\n"),
                Breach.WRONG_RESULT,
                "the preview gave " + reply);
        client.send("DELETE", "/previews/" + preview.path("id").asString(), new byte[0]);
        client.expect(!visit(link).contains(page), Breach.WRONG_RESULT, "a deleted preview still answers");
        client.count("Previews");
    }

    /** On a bare socket, since the JDK's client may not know that every name under {@code localhost} is loopback. */
    private static String visit(URI link) throws IOException {
        try (var socket = new Socket(InetAddress.getLoopbackAddress(), link.getPort())) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream()
                    .write(("GET / HTTP/1.1\r\nHost: " + link.getAuthority() + "\r\nConnection: close\r\n\r\n")
                            .getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
