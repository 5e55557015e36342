package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A Docker or Podman engine, with an agreed API version. Safe for use from many threads. Paths are given without the
 * version, and every failure is an {@link EngineException}.
 */
public final class Engine implements AutoCloseable {
    /** The oldest minor version of API 1 that has all that mikan uses: Docker 19.03. */
    private static final int MIN_API_MINOR = 40;

    /**
     * The newest version that mikan was written against. A newer engine is asked for this one if it still supports it.
     */
    private static final int MAX_API_MINOR = 52;

    private static final int MAX_REPLY_BYTES = 64 << 20;
    private static final Duration CALL_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration SLOW_CALL_TIMEOUT = Duration.ofHours(1);
    private static final Duration SILENCE_TIMEOUT = Duration.ofMinutes(10);

    private final Transport transport;
    private final String version;
    private final String prefix;
    private final boolean podman;
    private volatile @Nullable EngineInfo info;

    /** Reads a response body of any length. */
    @FunctionalInterface
    public interface BodyReader<T> {
        T read(InputStream body) throws IOException;
    }

    private Engine(Transport transport, int minor, boolean podman) {
        this.transport = transport;
        this.version = "1." + minor;
        this.prefix = "/v" + version;
        this.podman = podman;
    }

    /** Connects and negotiates the API version, usually in one request. */
    static Engine connect(Endpoint endpoint, Duration timeout) {
        var transport = new Transport(endpoint);
        Map<String, String> headers = transport.send(
                new Transport.Request("GET", "/_ping", Map.of(), null, timeout, false), HttpReply::headers);
        String offered = headers.getOrDefault("api-version", "");
        int minor = minor(offered);
        if (minor < MIN_API_MINOR) {
            throw new EngineException(
                    endpoint,
                    offered.isEmpty()
                            ? "what answers there is no container engine"
                            : "it speaks API " + Text.line(offered) + ", and mikan needs 1." + MIN_API_MINOR
                                    + " (Docker 19.03) or newer",
                    null);
        }
        if (minor > MAX_API_MINOR) {
            JsonValue about = transport.send(
                    new Transport.Request("GET", "/version", Map.of(), null, timeout, false), Engine::json);
            minor = Math.max(MAX_API_MINOR, minor(about.text("MinAPIVersion")));
        }
        return new Engine(transport, minor, headers.containsKey("libpod-api-version"));
    }

    private static int minor(String version) {
        try {
            return version.startsWith("1.") ? Integer.parseInt(version.substring(2)) : 0;
        } catch (NumberFormatException e) {
            return 0;
        }
    }

    public Endpoint endpoint() {
        return transport.endpoint();
    }

    /** The API version in use, such as {@code 1.41}. */
    public String version() {
        return version;
    }

    /** Whether it is Podman, which also serves its own API under {@code /libpod}. */
    public boolean podman() {
        return podman;
    }

    /** The engine's own command line, for advice. */
    public String tool() {
        return podman ? "podman" : "docker";
    }

    /** Cached. The request is slow, so commands in a running container avoid it. */
    public EngineInfo info() {
        EngineInfo known = info;
        if (known == null) {
            known = EngineInfo.of(get("/info"), podman);
            info = known;
        }
        return known;
    }

    public JsonValue get(String path) {
        return transport.send(request("GET", path, null), Engine::json);
    }

    /** Gets a listing, and converts each item as it arrives. The tree of 1,000 containers would take tens of megabytes. */
    public <T> List<T> list(String path, Function<JsonValue, T> convert) {
        return transport.send(request("GET", path, null), reply -> JsonValue.parseItems(reply.body(), convert));
    }

    /** Like {@link #get}, but gives nothing for a 404. */
    public Optional<JsonValue> find(String path) {
        return unlessMissing(() -> get(path));
    }

    /** Whether a HEAD request finds something. */
    public boolean exists(String path) {
        return unlessMissing(() -> transport.send(request("HEAD", path, null), HttpReply::status))
                .isPresent();
    }

    /** Posts a tree that {@link JsonValue#write} takes, and gives the {@code Id} of what that made. */
    public String create(String path, Object body) {
        return transport.send(request("POST", path, body), Engine::json).text("Id");
    }

    /** Posts a tree that {@link JsonValue#write} takes, or nothing. */
    public void post(String path, @Nullable Object body) {
        var unused = transport.send(request("POST", path, body), reply -> reply.bytes(MAX_REPLY_BYTES));
    }

    /** Like {@link #post}, with an empty object, for a request that may copy gigabytes before it is answered. */
    public void postSlowly(String path) {
        var unused = transport.send(
                new Transport.Request("POST", target(path), Map.of(), Map.of(), SLOW_CALL_TIMEOUT, false),
                reply -> reply.bytes(MAX_REPLY_BYTES));
    }

    /** Deletes something, unless it is gone already. */
    public void delete(String path) {
        var unused = unlessMissing(
                () -> transport.send(request("DELETE", path, null), reply -> reply.bytes(MAX_REPLY_BYTES)));
    }

    /** Streams a body for as long as it keeps coming. Gives nothing for a 404. */
    public <T> Optional<T> download(String path, BodyReader<T> reader) {
        return unlessMissing(() -> stream("GET", path, Map.of(), reader));
    }

    <T> T stream(String method, String path, Map<String, String> headers, BodyReader<T> reader) {
        return transport.send(
                new Transport.Request(method, target(path), headers, null, SILENCE_TIMEOUT, true),
                reply -> reader.read(reply.body()));
    }

    /** Starts a process in a running container, and connects to its three streams. */
    public ShellConnector.Channel exec(String container, List<String> command, ShellConnector.Receiver receiver) {
        return startExec(createExec(container, command), receiver);
    }

    /** The first half of {@link #exec}, for a caller that needs the exec's id. */
    public String createExec(String container, List<String> command) {
        return create(
                "/containers/" + container + "/exec",
                Map.of("Cmd", command, "AttachStdin", true, "AttachStdout", true, "AttachStderr", true));
    }

    /** The second half of {@link #exec}. */
    public ShellConnector.Channel startExec(String id, ShellConnector.Receiver receiver) {
        var start = new Transport.Request(
                "POST",
                target("/exec/" + id + "/start"),
                Map.of("Connection", "Upgrade", "Upgrade", "tcp"),
                Map.of("Detach", false, "Tty", false),
                CALL_TIMEOUT,
                false);
        return ContainerExecChannel.open(transport, start, receiver);
    }

    /** Connects to the stdin of a container's main process. */
    public ShellConnector.Channel attachStdin(String container, ShellConnector.Receiver receiver) {
        var attach = new Transport.Request(
                "POST",
                target("/containers/" + container + "/attach?stream=1&stdin=1"),
                Map.of("Connection", "Upgrade", "Upgrade", "tcp"),
                null,
                CALL_TIMEOUT,
                false);
        return ContainerExecChannel.open(transport, attach, receiver);
    }

    /** URL-encodes a value for a query string. */
    public static String escape(String text) {
        return URLEncoder.encode(text, UTF_8);
    }

    /** The query parameter that narrows a listing. */
    public static String filters(Map<String, List<String>> filters) {
        return "filters=" + escape(new String(JsonValue.write(filters), UTF_8));
    }

    private Transport.Request request(String method, String path, @Nullable Object body) {
        return new Transport.Request(method, target(path), Map.of(), body, CALL_TIMEOUT, false);
    }

    private String target(String path) {
        return (path.startsWith("/libpod/") ? "/v4.0.0" : prefix) + path;
    }

    private static JsonValue json(HttpReply reply) throws IOException {
        return JsonValue.parse(reply.bytes(MAX_REPLY_BYTES));
    }

    private static <T> Optional<T> unlessMissing(Supplier<T> call) {
        try {
            return Optional.of(call.get());
        } catch (EngineException e) {
            // Podman answers 500 for a container that goes away while it is being looked at.
            if (e.status() == 404 || e.messageContains("no such container", "container has already been removed")) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Ends every call and stream that is open. */
    @Override
    public void close() {
        transport.close();
    }
}
