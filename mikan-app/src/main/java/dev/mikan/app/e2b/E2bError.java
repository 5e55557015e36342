package dev.mikan.app.e2b;

import dev.mikan.MikanException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Map;
import org.eclipse.jetty.http.HttpException;

/** An error response. The SDKs choose their exception by its code. */
final class E2bError extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final System.Logger LOG = System.getLogger(E2bError.class.getName());

    /** An HTTP status, and the name of the same error in Connect. */
    enum Code {
        INVALID(400, "invalid_argument"),
        UNAUTHENTICATED(401, "unauthenticated"),
        DENIED(403, "permission_denied"),
        NOT_FOUND(404, "not_found"),
        /** The SDKs take this for "it was so already", and throw nothing. */
        ALREADY(409, "already_exists"),
        BUSY(429, "resource_exhausted"),
        FAILED(500, "internal"),
        UNSUPPORTED(501, "unimplemented"),
        NOT_RUNNING(502, "unavailable"),
        SHUTTING_DOWN(503, "unavailable"),
        TIMED_OUT(504, "deadline_exceeded"),
        NO_SPACE(507, "internal");

        final int status;
        final String connectName;

        Code(int status, String connectName) {
            this.status = status;
            this.connectName = connectName;
        }
    }

    final Code code;

    E2bError(Code code, String message) {
        super(message, null, false, false);
        this.code = code;
    }

    static E2bError of(Throwable failure) {
        if (failure instanceof IOException || failure instanceof HttpException) {
            return new E2bError(Code.INVALID, "The request was cut off, stalled or malformed. Send it again.");
        }
        return switch (failure) {
            case E2bError error -> error;
            case MikanException error -> new E2bError(codeOf(error), String.valueOf(error.getMessage()));
            default -> {
                LOG.log(Level.ERROR, "A request to E2B's API failed", failure);
                yield new E2bError(Code.FAILED, "mikan failed. Its log says why.");
            }
        };
    }

    private static Code codeOf(MikanException error) {
        return switch (error.kind()) {
            case INVALID, CONFLICT, TOO_LARGE -> Code.INVALID;
            case NOT_FOUND -> Code.NOT_FOUND;
            case DENIED -> Code.DENIED;
            case UNSUPPORTED -> Code.UNSUPPORTED;
            case BUSY -> Code.BUSY;
            case UNAVAILABLE, STORAGE -> Code.FAILED;
        };
    }

    /** Refuses a feature of E2B's by name. */
    static E2bError lacks(String feature, String instead) {
        return new E2bError(Code.UNSUPPORTED, "mikan does not support " + feature + ". " + instead);
    }

    static E2bError noSuchSandbox() {
        return new E2bError(Code.NOT_FOUND, "The sandbox was not found: it was killed, or its lifetime has ended.");
    }

    /** For envd. The SDKs look for the words "was not found". */
    static E2bError notRunning() {
        return new E2bError(Code.NOT_RUNNING, "The sandbox was not found among the running ones");
    }

    static E2bError shuttingDown() {
        return new E2bError(Code.SHUTTING_DOWN, "mikan is shutting down. Try again when it is back.");
    }

    Map<String, Object> asRest() {
        return Map.of("code", code.status, "message", String.valueOf(getMessage()));
    }

    Map<String, Object> asConnect() {
        return Map.of("code", code.connectName, "message", String.valueOf(getMessage()));
    }
}
