package dev.mikan.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.wire.WireJson;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** A client of the API. It holds every reply that it reads whole against the OpenAPI file. */
record Api(URI base, Map<String, String> headers) {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Reply(HttpResponse<byte[]> response) {
        int status() {
            return response.statusCode();
        }

        String header(String name) {
            return response.headers().firstValue(name).orElse("");
        }

        String text() {
            return new String(response.body(), UTF_8);
        }

        JsonNode json() {
            return WireJson.MAPPER.readTree(response.body());
        }

        String field(String name) {
            return json().required(name).asString();
        }

        Reply is(int status) {
            assertThat(status())
                    .withFailMessage(() -> status() + " instead of " + status + ": " + text())
                    .isEqualTo(status);
            return this;
        }

        /** Checks that it is this problem, and returns the detail. */
        String problem(int status, String code) {
            assertThat(is(status).field("code")).as(text()).isEqualTo(code);
            return field("detail");
        }

        List<ServerEvent> events() {
            assertThat(is(200).header("Content-Type")).isEqualTo("text/event-stream");
            return Pattern.compile("(?md)^event: (.*)\ndata: (.*)\n\n")
                    .matcher(text())
                    .results()
                    .map(event -> new ServerEvent(event.group(1), WireJson.MAPPER.readTree(event.group(2))))
                    .toList();
        }
    }

    record ServerEvent(String name, JsonNode data) {}

    static String conversation(String id) {
        return "/v1/conversations/" + encode(id);
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    Api with(String header, String value) {
        var more = new HashMap<>(headers);
        more.put(header, value);
        return new Api(base, more);
    }

    Api as(String token) {
        return with("Authorization", "Bearer " + token);
    }

    Api streaming() {
        return with("Accept", "application/json, text/event-stream");
    }

    Reply get(String path) {
        return send("GET", path, "");
    }

    Reply delete(String path) {
        return send("DELETE", path, "");
    }

    Reply post(String path, Object body) {
        return send("POST", path, body);
    }

    Reply put(String path, Object body) {
        return send("PUT", path, body);
    }

    /** Runs a command that must succeed, and returns its stdout. */
    String run(String conversation, String command) {
        Reply reply = post(conversation + "/exec", Map.of("command", command)).is(200);
        assertThat(reply.json().path("exitCode").asInt(-1))
                .withFailMessage(reply::text)
                .isZero();
        return reply.field("stdout");
    }

    /** The body may be text, bytes, a publisher, or a map to send as JSON. */
    Reply send(String method, String path, Object body) {
        return later(method, path, body).join();
    }

    CompletableFuture<Reply> later(String method, String path, Object body) {
        return open(method, path, body, BodyHandlers.ofByteArray()).thenApply(response -> {
            var reply = new Reply(response);
            OpenApiFile.check(reply);
            return reply;
        });
    }

    <T> CompletableFuture<HttpResponse<T>> open(String method, String path, Object body, BodyHandler<T> handler) {
        BodyPublisher publisher = switch (body) {
            case BodyPublisher given -> given;
            case String text -> BodyPublishers.ofString(text);
            case byte[] bytes -> BodyPublishers.ofByteArray(bytes);
            default -> BodyPublishers.ofByteArray(WireJson.MAPPER.writeValueAsBytes(body));
        };
        var request = HttpRequest.newBuilder(URI.create(base + path)).method(method, publisher);
        headers.forEach(request::header);
        return HTTP.sendAsync(request.build(), handler);
    }

    /** Sends a request on a socket of its own, for a test that hangs up, stalls, or sends less than it declares. */
    Socket raw(String method, String path, long length, String body) throws IOException {
        var socket = new Socket(base.getHost(), base.getPort());
        var head = new StringBuilder(method + " " + path + " HTTP/1.1\r\nHost: localhost\r\n");
        headers.forEach((name, value) -> head.append(name + ": " + value + "\r\n"));
        socket.getOutputStream().write((head + "Content-Length: " + length + "\r\n\r\n" + body).getBytes(UTF_8));
        return socket;
    }

    Socket raw(String path, Object json) throws IOException {
        String body = WireJson.MAPPER.writeValueAsString(json);
        return raw("POST", path, body.getBytes(UTF_8).length, body);
    }
}
