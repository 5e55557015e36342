package dev.mikan;

import java.net.URI;
import java.time.Instant;
import java.util.Optional;

/**
 * A link to a port of a sandbox.
 *
 * @param url the link, which is a secret. Only its hash is stored, so it is present only in the preview that was just made.
 */
public record Preview(String id, Optional<URI> url, int port, Instant expires) {
    /** Leaves the link out. */
    @Override
    public String toString() {
        return "Preview[" + id + ", port " + port + ", until " + expires + "]";
    }
}
