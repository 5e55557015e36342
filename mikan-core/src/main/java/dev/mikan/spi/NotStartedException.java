package dev.mikan.spi;

import dev.mikan.MikanException;
import org.jspecify.annotations.Nullable;

/** The sandbox could not be reached, and the command cannot have begun: it is safe to try again. */
public final class NotStartedException extends MikanException {
    private static final long serialVersionUID = 1L;

    public NotStartedException(String message, @Nullable Throwable cause) {
        super(Kind.UNAVAILABLE, message, cause);
    }
}
