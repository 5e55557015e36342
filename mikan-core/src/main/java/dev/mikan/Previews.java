package dev.mikan;

import java.time.Duration;
import java.util.List;

/**
 * Links through which a browser reaches a sandbox's ports. They are stored, so they outlive mikan, and end when they expire,
 * when they are deleted, and at a purge. Making one needs {@link Capability#PORTS} and {@link
 * Sandboxes.Builder#previewLinks}. Nothing here starts the sandbox.
 */
public interface Previews {
    Duration DEFAULT_LIFETIME = Duration.ofHours(1);
    Duration MAX_LIFETIME = Duration.ofDays(30);

    /** The most that a conversation has at once. One more is {@link MikanException.Kind#BUSY}. */
    int MAX_PREVIEWS = 32;

    /**
     * Makes a link on behalf of an agent or of a user of the conversation.
     *
     * @throws MikanException {@code DENIED} where the sandbox shares the host's network, whose ports it would publish
     */
    Preview create(int port, Duration lifetime);

    /** Like {@link #create}, on behalf of the operator, who may publish a port of the host too. */
    Preview createAsOperator(int port, Duration lifetime);

    /**
     * Where a preview of this port would lead, for a server that makes its own links and keeps them secret. Nothing is stored.
     * As with {@link #create}, connecting is refused where the sandbox shares the host's network.
     */
    PreviewTarget target(int port);

    /** Those that have not expired, oldest first. */
    List<Preview> list();

    /** An unknown id is {@link MikanException.Kind#NOT_FOUND}. */
    void delete(String id);
}
