package dev.mikan.backends.docker.engine;

import dev.mikan.MikanException;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The engine refused a request, or could not be reached. */
public final class EngineException extends MikanException {
    private static final long serialVersionUID = 1L;

    private final int status;
    private final String reason;

    /** The engine answered with an error. */
    EngineException(int status, String reason) {
        super(Kind.UNAVAILABLE, "The container engine refused: " + reason + ". Run mikan doctor to check the set-up.");
        this.status = status;
        this.reason = reason;
    }

    /** No answer came, so the request may or may not have taken effect. */
    EngineException(Endpoint endpoint, String reason, @Nullable Throwable cause) {
        super(
                Kind.UNAVAILABLE,
                "The container engine at " + endpoint + " did not answer: " + reason + ". Check that it is running.",
                cause);
        this.status = 0;
        this.reason = reason;
    }

    /** The HTTP status, or 0 if there was no answer. */
    public int status() {
        return status;
    }

    /** The cause alone, as one line. */
    public String reason() {
        return reason;
    }

    /** Whether the message has one of these lower-case phrases. Podman gives most errors the same status. */
    public boolean messageContains(String... phrases) {
        return status != 0 && Arrays.stream(phrases).anyMatch(reason.toLowerCase(Locale.ROOT)::contains);
    }

    /** This failure as "Could not ACTION: REASON. FIX". It is returned unchanged if the engine did not answer. */
    public MikanException explain(String action, String fix) {
        return status == 0
                ? this
                : new MikanException(kind(), "Could not " + action + ": " + reason + ". " + fix, this);
    }
}
