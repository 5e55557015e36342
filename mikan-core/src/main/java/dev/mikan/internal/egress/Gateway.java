package dev.mikan.internal.egress;

import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.ServiceLoader;

/** Carries the connections of all filtered sandboxes of one mikan. Safe for use from many threads. */
public interface Gateway extends AutoCloseable {
    /** Found with {@link ServiceLoader}. It is loaded at each start of a filtered sandbox, so it must be cheap to load. */
    interface Provider {
        /**
         * Starts no thread: that waits for the first lookup or connection.
         *
         * @param authorityFile holds the authority's key and certificate, once {@link #authority()} has made them
         * @param environment mikan's own, for {@code HTTPS_PROXY} and {@code NO_PROXY}
         */
        Gateway open(Path authorityFile, Map<String, String> environment);
    }

    /** The certificate that sandboxes must trust. The caller holds a lock, since the first call ever makes the key. */
    X509Certificate authority();

    /** Serves one sandbox, until the handler is told that its helper is gone. */
    GuestNetwork.Handler serve(GuestNetwork network, EgressControl control);

    @Override
    void close();
}
