package dev.mikan.gateway.http;

import static io.netty.handler.codec.http.HttpHeaderNames.CONNECTION;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static io.netty.handler.codec.http.HttpHeaderNames.HOST;
import static io.netty.handler.codec.http.HttpHeaderNames.SEC_WEBSOCKET_KEY1;
import static io.netty.handler.codec.http.HttpHeaderNames.TRANSFER_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderNames.UPGRADE;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import java.util.List;
import java.util.stream.Stream;

/** Which HTTP/1.1 requests are carried. A host must not be able to read one as other requests than the gateway did. */
final class Http1Rules {
    private static final String HTTP2_SETTINGS = "http2-settings";

    private Http1Rules() {}

    /** Throws a {@link Rejection} for a head that is malformed or ambiguous. */
    static void check(HttpRequest request) {
        Throwable failure = request.decoderResult().cause();
        if (failure instanceof TooLongHttpLineException) {
            throw new Rejection(
                    HttpResponseStatus.REQUEST_URI_TOO_LONG,
                    "The URL is longer than " + Http1Codec.MAX_LINE_BYTES / 1024 + " KB. Send the data in the body.");
        }
        if (failure instanceof TooLongHttpHeaderException) {
            throw new Rejection(
                    HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                    "The request has more than " + Http1Codec.MAX_HEADERS + " headers, or more than "
                            + Http1Codec.MAX_HEADER_BYTES / 1024 + " KB of them. Send the data in the body.");
        }
        if (failure != null || !isHttp1(request)) {
            throw Rejection.badRequest("The request is not well-formed HTTP/1.1. For another protocol, a rule must name"
                    + " the port, and no secret may be bound to it.");
        }
        HttpHeaders headers = request.headers();
        if (headers.getAll(HOST).size() > 1) {
            throw Rejection.badRequest("The request has two Host headers. Send one.");
        }
        // For an early draft of WebSockets, some parsers assume a body that no header declares.
        if (!hasPlainFraming(request) || headers.contains(SEC_WEBSOCKET_KEY1)) {
            throw Rejection.badRequest(
                    "The request's length is ambiguous. Send one Content-Length, or Transfer-Encoding: chunked.");
        }
        if (Stream.of(HOST, CONTENT_LENGTH, TRANSFER_ENCODING)
                .anyMatch(name -> headers.containsValue(CONNECTION, name, true))) {
            throw Rejection.badRequest("Connection asks to drop the request's host or length. Leave that out.");
        }
    }

    static boolean isHttp1(HttpMessage message) {
        return message.protocolVersion().equals(HttpVersion.HTTP_1_1)
                || message.protocolVersion().equals(HttpVersion.HTTP_1_0);
    }

    /** Whether it has at most one length, or else is chunked and nothing more. */
    static boolean hasPlainFraming(HttpMessage message) {
        List<String> codings = message.headers().getAll(TRANSFER_ENCODING);
        int lengths = message.headers().getAll(CONTENT_LENGTH).size();
        return codings.isEmpty()
                ? lengths <= 1
                : lengths == 0
                        && codings.size() == 1
                        && codings.getFirst().equalsIgnoreCase("chunked")
                        && message.protocolVersion().equals(HttpVersion.HTTP_1_1);
    }

    static boolean asksForWebSocket(HttpRequest request) {
        return request.method().equals(HttpMethod.GET) && namesOnlyWebSocket(request);
    }

    static boolean namesOnlyWebSocket(HttpMessage message) {
        List<String> protocols = message.headers().getAll(UPGRADE);
        return protocols.size() == 1 && protocols.getFirst().equalsIgnoreCase("websocket");
    }

    /**
     * Takes out an offer to change protocol, such as to h2c, in which requests could name any host unseen. The request
     * itself goes on, since Java's client makes that offer by default.
     */
    static void declineUpgrade(HttpHeaders headers) {
        if (!headers.contains(UPGRADE)) {
            return;
        }
        List<String> kept = headers.getAll(CONNECTION).stream()
                .flatMap(value -> Stream.of(value.split(",")))
                .map(String::strip)
                .filter(option -> !UPGRADE.contentEqualsIgnoreCase(option) && !option.equalsIgnoreCase(HTTP2_SETTINGS))
                .toList();
        headers.remove(UPGRADE).remove(HTTP2_SETTINGS).remove(CONNECTION);
        if (!kept.isEmpty()) {
            headers.set(CONNECTION, String.join(", ", kept));
        }
    }
}
