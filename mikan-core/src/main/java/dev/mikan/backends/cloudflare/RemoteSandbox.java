package dev.mikan.backends.cloudflare;

import dev.mikan.Command;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Hex;

/**
 * One conversation's sandbox, as the bridge knows it.
 *
 * @param owner the ID of {@code cloudflare:ID}
 */
record RemoteSandbox(String name, String owner) {
    static final GuestScript CLAIM = GuestScript.load(RemoteSandbox.class, "claim.sh");

    private static final int MAX_NAME_LENGTH = 63;
    private static final int HASH_DIGITS = 20;

    /** {@code ID-KEY}. One that is too long ends in three hyphens, which no key holds, and a hash of the whole. */
    static RemoteSandbox of(String id, String key) {
        String plain = id + "-" + key;
        String name = plain.length() <= MAX_NAME_LENGTH
                ? plain
                : plain.substring(0, MAX_NAME_LENGTH - HASH_DIGITS - 3) + "---"
                        + Hex.sha256(id + "/" + key).substring(0, HASH_DIGITS);
        return new RemoteSandbox(name, id);
    }

    /** The first lines to send to a new shell. They exit if the sandbox belongs to another ID. */
    String claimOrExit() {
        return CLAIM.text() + "mikan_claim " + name + " " + owner + " || { echo " + Command.quote(taken())
                + " >&2; exit 1; }\n";
    }

    /** Why the sandbox is refused, with no full stop. */
    String taken() {
        return "The sandbox " + name + " belongs to a conversation of another cloudflare: ID. Use IDs of which none"
                + " is another plus a hyphen and more";
    }
}
