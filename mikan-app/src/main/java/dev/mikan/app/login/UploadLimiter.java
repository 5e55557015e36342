package dev.mikan.app.login;

import dev.mikan.Vault;
import java.util.HashSet;
import java.util.Set;

/**
 * Limits how many large forms are read at once, because each is held in memory and anyone in a chat can get a link. A
 * vault gets at most one of the slots.
 */
final class UploadLimiter {
    /** A form up to this size needs no slot, so it is never refused because of others. */
    static final int SMALL_BYTES = 64 << 10;

    private static final int MAX_UPLOADS = 3;

    private final Set<String> vaults = new HashSet<>();

    /** Takes a slot if one is free. After true, the caller must call {@link #leave}. */
    synchronized boolean enter(Vault vault) {
        return vaults.size() < MAX_UPLOADS && vaults.add(vault.name());
    }

    synchronized void leave(Vault vault) {
        vaults.remove(vault.name());
    }
}
