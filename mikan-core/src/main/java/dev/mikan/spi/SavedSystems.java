package dev.mikan.spi;

import java.util.Optional;
import java.util.Set;

/**
 * Saved copies of the changes to machines' own file systems, each under its conversation's key and an id of lower-case
 * hexadecimal digits. A purge of the machine deletes them.
 */
public interface SavedSystems {
    /**
     * One saved copy.
     *
     * @param atOneMoment whether no process could change it while it was saved
     */
    record Saved(long bytes, boolean atOneMoment) {}

    /**
     * Gives nothing if the conversation has no changes to save.
     *
     * @param mayPause whether a running machine may be paused meanwhile
     */
    Optional<Saved> save(String key, String id, boolean mayPause);

    /** Why a machine with this spec cannot be made from the saved system, if it cannot. The words follow "because". */
    Optional<String> whyUnusable(String key, String id, MachineSpec spec);

    /** Gives another conversation the same system under the same id. */
    void share(String key, String id, String otherKey);

    /** Removes the stopped machine, so that the next one is made from this system, or else from the image. */
    void use(String key, Optional<String> id);

    /** Deletes the conversation's other saved systems. */
    void keepOnly(String key, Set<String> ids);

    /** The disk that all of the conversation's saved systems take. */
    long bytes(String key);
}
