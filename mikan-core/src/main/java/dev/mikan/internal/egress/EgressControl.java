package dev.mikan.internal.egress;

import dev.mikan.MikanException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One conversation, as the gateway sees it. No method waits for a lock, so an event loop may call them. */
public interface EgressControl {
    /**
     * The policy now. It reads a few small files, so ask once for a lookup, a connection or a request.
     *
     * @throws MikanException if it cannot be read; nothing is then allowed
     */
    EgressPolicy policy();

    /** A connection was made, whose content the gateway does not read. */
    void connected(String host, int port);

    /**
     * A request was sent.
     *
     * @param path without its query
     * @param secrets the names of the variables whose values were put in
     */
    void requested(String host, int port, String method, String path, List<String> secrets);

    /**
     * Records a refusal. Answer the guest once the result is complete, so that the notice is there when its command ends.
     *
     * @param host in the guest's own spelling, so that a secret in it can be masked; empty if it named none
     * @param port 0 for a lookup
     */
    CompletableFuture<Void> refused(String host, int port, Refusal why);
}
