package dev.mikan.app.http;

import dev.mikan.ConversationId;

/** Who sent a request. A caller may do nothing unless its kind says so, and only a token makes it more than anonymous. */
interface Caller {
    /** The caller of a public route, whatever token it sent. */
    Caller ANONYMOUS = new Caller() {};

    default boolean isOperator() {
        return false;
    }

    default boolean mayReach(ConversationId conversation) {
        return isOperator();
    }

    /** Whether its token has been revoked since the request arrived. */
    default boolean isRevoked() {
        return false;
    }
}
