package dev.mikan.spi;

import dev.mikan.MikanException;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Machines that are started before their conversation is known, for {@code sandbox.spares}.
 *
 * <p>A spare has a {@link Placement} of its own, with empty directories. A mount follows its directory, so mikan gives a spare
 * to a conversation by renaming those directories to the conversation's, and then calls {@link #claim}. Until then, {@link
 * Machines#find} and {@link Machines#drift} work with the spare's key, and the listings of {@link Machines} leave it out.
 */
public interface Spares {
    /** No conversation has a key of this form. */
    Pattern KEY = Pattern.compile("spare--[0-9a-f]{12}");

    static boolean isSpare(String key) {
        return KEY.matcher(key).matches();
    }

    /** A running machine, and a runner that has a connection to it open and has run none but the back end's own scripts. */
    record Started(Machine machine, Runner shells) {}

    /** Starts a spare. Where a claim would not work, it throws {@link MikanException.Kind#UNSUPPORTED} with the cause. */
    Started start(MachineSpec spec);

    /**
     * Makes the spare the machine of another placement, as if {@link Machines#start} had made it, also when it is restarted.
     * The two specs differ only in their placement and limits. If this throws, the conversation has no machine.
     */
    Machine claim(MachineSpec spare, MachineSpec conversation);

    /** The keys for which {@link #discard} may have work, whichever process made them. */
    default Set<String> keys() {
        return Set.of();
    }

    /** Removes all that the back end has under this key, unless a conversation has claimed it and still has the machine. */
    void discard(String key);
}
