package dev.mikan.backends.docker;

import dev.mikan.backends.docker.engine.Engine;
import java.util.List;
import java.util.Map;

/** The labels on what mikan makes. Containers outlive releases, so the names and their values' forms are fixed. */
final class Labels {
    static final String PREFIX = "dev.mikan.";

    /** The owner: the state directory and the conversation. */
    static final String INSTANCE = PREFIX + "instance";

    /** A spare that was claimed keeps the spare's key here, and has its conversation's in its name. */
    static final String KEY = PREFIX + "key";

    /** What the container was made from. When one of these would now be different, it has drifted. */
    static final String IMAGE = PREFIX + "image";

    static final String IMAGE_CONTENT = PREFIX + "image-content";
    static final String IMAGE_NAME = PREFIX + "image-name";
    static final String MOUNTS = PREFIX + "mounts";
    static final String NETWORK = PREFIX + "network";
    static final String USER = PREFIX + "user";
    static final String RUNTIME = PREFIX + "runtime";
    static final String INSTALL = PREFIX + "install";
    static final String SHM_BYTES = PREFIX + "shm-bytes";

    /** The container's {@link MountAccess}. */
    static final String ACCESS = PREFIX + "access";

    /** On a saved system: the repository of the conversation that saved it. */
    static final String SNAPSHOT_OF = PREFIX + "snapshot-of";

    /** On a saved system, and so on its containers: {@code ID=BYTES} for it and for each one that it is built on. */
    static final String LAYERS = PREFIX + "layers";

    private Labels() {}

    /** The query parameter that lists only what belongs to this state directory. */
    static String filter(String instance) {
        return Engine.filters(Map.of("label", List.of(INSTANCE + "=" + instance)));
    }
}
