package dev.mikan.app.login;

import dev.mikan.Vault;
import java.util.HashSet;
import java.util.Set;

/**
 * The large forms that are being read. A form is held in memory, and anyone in a chat can get a link, so only a few may
 * arrive at once, and one vault cannot take all the places.
 */
final class Uploads {
    /** A form up to this size needs no place, so it is never refused because of others. */
    static final int SMALL_BYTES = 64 << 10;

    private static final int MOST = 3;

    private final Set<String> vaults = new HashSet<>();

    /** Takes a place if there is one. Whoever gets it must {@link #leave}. */
    synchronized boolean enter(Vault vault) {
        return vaults.size() < MOST && vaults.add(vault.name());
    }

    synchronized void leave(Vault vault) {
        vaults.remove(vault.name());
    }
}
