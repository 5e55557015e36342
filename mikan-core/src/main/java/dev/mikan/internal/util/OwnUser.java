package dev.mikan.internal.util;

import com.sun.security.auth.module.UnixSystem;

/**
 * The ids of the user that mikan runs as, read once. Each {@link UnixSystem} takes the JDK's lock on a native library. A virtual
 * thread that waits for it while it initialises a class keeps its carrier, and can leave the lock's holder with none.
 */
public final class OwnUser {
    private static final UnixSystem SYSTEM = new UnixSystem();

    public static final long UID = SYSTEM.getUid();
    public static final long GID = SYSTEM.getGid();

    private OwnUser() {}
}
