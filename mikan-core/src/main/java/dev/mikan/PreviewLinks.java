package dev.mikan;

import java.net.URI;

/** Gives previews their links. Whoever serves previews supplies one, and finds them with {@link Sandboxes#findPreview}. */
@FunctionalInterface
public interface PreviewLinks {
    /**
     * The link to a preview. It must have an origin of its own, since an untrusted program makes the pages.
     *
     * @param secret 32 lower-case hex digits, fit to be a label of a host name
     */
    URI link(String secret);
}
