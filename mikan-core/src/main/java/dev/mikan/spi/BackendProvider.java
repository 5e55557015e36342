package dev.mikan.spi;

import dev.mikan.Capability;
import java.util.ServiceLoader;
import java.util.Set;

/** Opens one mode's back end. Found with {@link ServiceLoader}, so it must be cheap to load. */
public interface BackendProvider {
    /** The {@link Mode#scheme()} that it serves. */
    String scheme();

    /** What the mode can do at best. An opened back end may declare less, when its peer is old. */
    Set<Capability> capabilities();

    /** Connects, and refuses with the cause and the fix if the mode cannot work here. Changes nothing on failure. */
    Backend open(Mode mode, BackendContext context);
}
