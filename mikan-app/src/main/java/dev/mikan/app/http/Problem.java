package dev.mikan.app.http;

import dev.mikan.MikanException;
import java.util.Locale;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** An error response of the API. */
final class Problem extends RuntimeException {
    static final String MEDIA_TYPE = "application/problem+json";

    private static final long serialVersionUID = 1L;

    /** The error codes. Clients depend on their lower-case names, so never rename one. */
    enum Code {
        INVALID(400),
        UNAUTHORIZED(401),
        FORBIDDEN(403),
        DENIED(403),
        NOT_FOUND(404),
        NO_SUCH_ROUTE(404),
        METHOD_NOT_ALLOWED(405),
        CONFLICT(409),
        TOO_LARGE(413),
        BUSY(429),
        STORAGE(500),
        INTERNAL(500),
        UNSUPPORTED(501),
        UNAVAILABLE(503),
        SHUTTING_DOWN(503);

        final int status;

        Code(int status) {
            this.status = status;
        }

        String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    final Code code;

    Problem(Code code, String detail) {
        super(detail, null, false, false);
        this.code = code;
    }

    static Problem of(MikanException error) {
        Code code = switch (error.kind()) {
            case INVALID -> Code.INVALID;
            case NOT_FOUND -> Code.NOT_FOUND;
            case CONFLICT -> Code.CONFLICT;
            case TOO_LARGE -> Code.TOO_LARGE;
            case DENIED -> Code.DENIED;
            case UNSUPPORTED -> Code.UNSUPPORTED;
            case BUSY -> Code.BUSY;
            case UNAVAILABLE -> Code.UNAVAILABLE;
            case STORAGE -> Code.STORAGE;
        };
        return new Problem(code, String.valueOf(error.getMessage()));
    }

    static Problem shuttingDown() {
        return new Problem(Code.SHUTTING_DOWN, "mikan is shutting down. Try again when it is back.");
    }

    static Problem forbidden() {
        return new Problem(
                Code.FORBIDDEN,
                "This token reaches only its own conversation's commands, files, jobs, terminals, previews, limits and"
                        + " MCP. Use the operator's token.");
    }

    static Problem wrongToken() {
        return new Problem(Code.UNAUTHORIZED, "The token is wrong or was revoked. Ask the operator for a new one.");
    }

    /** The body, by RFC 9457. */
    record Body(
            String title, int status, String code, @Nullable String detail) {}

    Body body() {
        return body(code.status);
    }

    Body body(int status) {
        return new Body(HttpStatus.getMessage(status), status, code.label(), getMessage());
    }
}
