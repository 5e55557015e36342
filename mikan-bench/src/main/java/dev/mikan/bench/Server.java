package dev.mikan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A real {@code mikan serve} on loopback, and a client for it. */
final class Server implements AutoCloseable {
    private static final JsonMapper JSON = JsonMapper.shared();

    /** The server answered with an error. */
    static final class Refused extends IOException {
        private static final long serialVersionUID = 1L;

        Refused(String message) {
            super(message);
        }
    }

    private final String token = Hex.random(24);
    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final ProcessBuilder launch;
    private final URI base;
    private volatile Process process;

    /** Starts it with this content in settings.json, and waits until it answers. */
    Server(String mode, Path scratch, String settings, String... flags) throws IOException, InterruptedException {
        Path state = scratch.resolve("state");
        PrivateFiles.write(state.resolve("settings.json"), settings.getBytes(UTF_8));
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            base = URI.create("http://127.0.0.1:" + free.getLocalPort());
        }
        launch = new ProcessBuilder(
                        Tools.mikan(),
                        "serve",
                        "--sandbox=" + mode,
                        "--state-dir=" + state,
                        "--listen",
                        base.getAuthority(),
                        scratch.resolve("workspace").toString())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        launch.command().addAll(2, List.of(flags));
        launch.environment().put("MIKAN_API_TOKEN", token);
        process = start();
    }

    private Process start() throws IOException, InterruptedException {
        Process started = launch.start();
        for (int attempt = 0; attempt < 1200 && started.isAlive(); attempt++) {
            try {
                var unused = send("GET", "/health", new byte[0]);
                return started;
            } catch (IOException e) {
                Thread.sleep(100);
            }
        }
        started.destroyForcibly();
        throw new IOException("mikan serve did not come up");
    }

    /** Kills it with no warning, and starts it again. */
    void crash() throws IOException, InterruptedException {
        process.destroyForcibly().waitFor();
        process = start();
    }

    long pid() {
        return process.pid();
    }

    /** A number from its /proc status, such as {@code VmRSS} in KiB. */
    long status(String field) throws IOException {
        Matcher value =
                Pattern.compile(field + ":\\s*(\\d+)").matcher(Files.readString(Path.of("/proc/" + pid() + "/status")));
        Tools.check(value.find(), field + " is not in the process's status");
        return Long.parseLong(value.group(1));
    }

    static String conversation(String id) {
        return "/v1/conversations/" + id;
    }

    /** An authorised request. */
    HttpRequest.Builder request(String method, String path, byte[] body) {
        return HttpRequest.newBuilder(base.resolve(path))
                .timeout(Duration.ofMinutes(3))
                .header("Authorization", authorization())
                .header("Content-Type", "application/json")
                .method(
                        method,
                        body.length == 0
                                ? HttpRequest.BodyPublishers.noBody()
                                : HttpRequest.BodyPublishers.ofByteArray(body));
    }

    /** The value of an {@code Authorization} header. */
    String authorization() {
        return "Bearer " + token;
    }

    URI uri() {
        return base;
    }

    HttpClient client() {
        return client;
    }

    /** The body of a successful reply. */
    byte[] send(String method, String path, byte[] body) throws IOException, InterruptedException {
        HttpResponse<byte[]> reply =
                client.send(request(method, path, body).build(), HttpResponse.BodyHandlers.ofByteArray());
        if (reply.statusCode() >= 300) {
            throw new Refused(reply.statusCode() + " " + new String(reply.body(), UTF_8));
        }
        return reply.body();
    }

    /** Sends JSON, or no body if the map is empty, and reads JSON. */
    JsonNode call(String method, String path, Map<String, ?> body) throws IOException, InterruptedException {
        return JSON.readTree(send(method, path, body.isEmpty() ? new byte[0] : json(body)));
    }

    static byte[] json(Map<String, ?> body) {
        return JSON.writeValueAsBytes(body);
    }

    /** Runs a command that must succeed, and returns its stdout. */
    String run(String id, String command) throws IOException, InterruptedException {
        JsonNode reply = call("POST", conversation(id) + "/exec", Map.of("command", command));
        if (reply.path("exitCode").asInt(-1) != 0) {
            throw new Refused(command + " gave " + reply);
        }
        return reply.path("stdout").asString();
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
        client.shutdownNow();
    }
}
