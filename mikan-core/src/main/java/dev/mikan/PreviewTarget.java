package dev.mikan;

/** Where a preview's link leads. */
public interface PreviewTarget {
    ConversationId conversation();

    Preview preview();

    /**
     * Connects to the preview's port. It never starts the sandbox. The connection is cut within seconds of the preview's
     * end.
     *
     * @throws MikanException {@code NOT_FOUND} if the sandbox is stopped or nothing listens, {@code BUSY} past {@link
     *     Ports#MAX_CONNECTIONS}, and {@code DENIED} if the sandbox now shares the host's network and the link is not the
     *     operator's. The message is for the operator, and not for whoever holds the link.
     */
    PortConnection connect();
}
