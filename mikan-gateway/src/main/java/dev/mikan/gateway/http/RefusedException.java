package dev.mikan.gateway.http;

import dev.mikan.internal.egress.Refusal;

/** A connection that was not made. Its message is one line, and is fit to show to the guest. */
public final class RefusedException extends Exception {
    private static final long serialVersionUID = 1;

    private final Refusal why;

    public RefusedException(Refusal why, String message) {
        super(message, null, false, false);
        this.why = why;
    }

    public Refusal why() {
        return why;
    }
}
