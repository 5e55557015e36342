package dev.mikan;

import org.jspecify.annotations.Nullable;

/** mikan could not do what was asked. The message says what happened and what to do next, and holds no secret. */
public class MikanException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** What went wrong, for callers that react in code. */
    public enum Kind {
        /** An argument or a setting is malformed or out of range. */
        INVALID,
        /** The file, job, profile or directory does not exist. */
        NOT_FOUND,
        /** The request does not fit what is there now, such as an edit that matches twice. */
        CONFLICT,
        /** A stated size limit was passed. */
        TOO_LARGE,
        /** A guard or a file permission refused it. */
        DENIED,
        /** The mode lacks the capability. */
        UNSUPPORTED,
        /** There is no room now; the same request may succeed later. */
        BUSY,
        /** The engine, the connection or the sandbox failed. */
        UNAVAILABLE,
        /** Stored state could not be read or written. */
        STORAGE
    }

    private final Kind kind;

    public MikanException(Kind kind, String message) {
        this(kind, message, null);
    }

    public MikanException(Kind kind, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }
}
