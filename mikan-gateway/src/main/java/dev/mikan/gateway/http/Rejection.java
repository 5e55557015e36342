package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.util.Text;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A request that the gateway answers itself, with a status and one line of text. The text never quotes a reply. */
final class Rejection extends RuntimeException {
    static final String CONTENT_TYPE = "text/plain; charset=utf-8";

    private static final long serialVersionUID = 1;

    private final int status;
    private final @Nullable Refusal unrecorded;
    private final String host;

    /** One that leaves no record: a malformed message, or a refusal that has been recorded already. */
    Rejection(HttpResponseStatus status, String message) {
        this(status, message, null, "");
    }

    private Rejection(HttpResponseStatus status, String message, @Nullable Refusal unrecorded, String host) {
        super(message, null, false, false);
        this.status = status.code();
        this.unrecorded = unrecorded;
        this.host = host;
    }

    /** A refusal that is still to be recorded. */
    static Rejection refusal(Refusal why, String host, String message) {
        return new Rejection(statusOf(why), message, why, host);
    }

    static Rejection badRequest(String message) {
        return new Rejection(HttpResponseStatus.BAD_REQUEST, message);
    }

    static Rejection badGateway(String message) {
        return new Rejection(HttpResponseStatus.BAD_GATEWAY, message);
    }

    /** For the failure of {@link Outbound#connect}. */
    static Rejection notConnected(String host, Throwable cause) {
        return cause instanceof RefusedException refused
                ? new Rejection(statusOf(refused.why()), String.valueOf(refused.getMessage()))
                : refusal(
                        Refusal.UNREACHABLE,
                        host,
                        Text.quoted(host) + " cannot be reached: " + Text.clause(cause) + ". Try again later.");
    }

    private static HttpResponseStatus statusOf(Refusal why) {
        return switch (why) {
            case UNREACHABLE, BAD_CERTIFICATE -> HttpResponseStatus.BAD_GATEWAY;
            case MISDIRECTED -> HttpResponseStatus.MISDIRECTED_REQUEST;
            default -> HttpResponseStatus.FORBIDDEN;
        };
    }

    HttpResponseStatus status() {
        return HttpResponseStatus.valueOf(status);
    }

    byte[] body() {
        String line = Text.wholeLine(String.valueOf(getMessage()));
        return ((line.startsWith("mikan") ? "" : "mikan: ") + line + "\n").getBytes(UTF_8);
    }

    /** Records it, if it is a refusal with no record yet. Answer the guest once the result is complete. */
    CompletableFuture<Void> record(EgressControl control, int port) {
        return unrecorded == null ? CompletableFuture.completedFuture(null) : control.refused(host, port, unrecorded);
    }

    /** The same answer, which leaves no further record. */
    Rejection recorded() {
        return new Rejection(status(), String.valueOf(getMessage()));
    }
}
